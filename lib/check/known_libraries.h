// Libraries that are known to choose their code by GPU. known_libraries.inc lists them.
#pragma once

#include <string_view>

namespace launchgate {

// NVIDIA's libraries have different kernels for each GPU, and run on any GPU for which they have
// some. `soname`, here and below, may also be a static library's file name.
bool IsNvidiaLibrary(std::string_view soname);

// Those of NVIDIA's libraries that a job is sure to need if it ships them. Frameworks only probe
// for the others. A static library is not among them, since no job loads one.
bool IsNvidiaCoreLibrary(std::string_view soname);

bool IsCudnn(std::string_view soname);

// "cublas" for "libcublas.so.12", "libcublas-1a2b3c4d.so.12.1" and "libcublas_static.a".
std::string_view LibraryStem(std::string_view soname);

// Whether a library checks the GPU, and so never calls a kernel that is a stub or missing there.
bool ChoosesKernelsByGpu(std::string_view soname);

// Whether a library has the XLA compiler within it.
bool HoldsXla(std::string_view soname);

// Whether a kernel belongs to CUB or Thrust, which make a kernel even for a loop that does nothing,
// such as a loop that constructs plain numbers.
bool IsOfCubOrThrust(std::string_view entry_name);

}  // namespace launchgate
