// The test driver's JIT. It shares no code with lib/, so that it can disagree with it.
#ifndef LAUNCHGATE_TESTS_FAKES_COMPILE_H_
#define LAUNCHGATE_TESTS_FAKES_COMPILE_H_

#include <cuda.h>

#include <string>
#include <vector>

namespace launchgate::fakes {

struct Program;

struct Kernel {
  std::string name;
  int registers = 0;
  int static_shared_bytes = 0;
  int local_bytes = 0;
  int barriers = 0;
  int launch_bound = 0;
  // What cuFuncSetAttribute has set, or -1.
  int max_dynamic_shared_bytes = -1;
  int carveout = -1;
  bool non_portable_cluster = false;
  Program* program = nullptr;
};

struct Program {
  CUresult result = CUDA_SUCCESS;
  std::string info_log;
  std::string error_log;
  std::vector<Kernel> kernels;
  bool is_library = false;
};

// `image` is a cubin, a fatbin, or PTX that ends with a NUL.
Program Compile(const std::string& ptxas, int major, int minor, const char* image);

}  // namespace launchgate::fakes

#endif  // LAUNCHGATE_TESTS_FAKES_COMPILE_H_
