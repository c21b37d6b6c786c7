// The test driver's occupancy figures.
#ifndef LAUNCHGATE_TESTS_FAKES_OCCUPANCY_H_
#define LAUNCHGATE_TESTS_FAKES_OCCUPANCY_H_

#include "tests/fakes/compile.h"
#include "tests/fakes/control.h"

namespace launchgate::fakes {

int BlocksPerSm(const Gpu& gpu, const Kernel& kernel, int threads, size_t shared_bytes);
// The most dynamic shared bytes that a launch may have now.
int SharedLimit(const Gpu& gpu, const Kernel& kernel);

int MaxThreads(const Gpu& gpu, const Kernel& kernel);

}  // namespace launchgate::fakes

#endif  // LAUNCHGATE_TESTS_FAKES_OCCUPANCY_H_
