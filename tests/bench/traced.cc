// What `launchgate run` adds to a launch.

#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "lib/base/file.h"
#include "lib/cuda/driver.h"
#include "tests/bench/rig.h"

namespace launchgate::bench {
namespace {

constexpr char kEmptyKernel[] =
    ".version 7.0\n.target sm_75\n.address_size 64\n.entry k() { ret; }";
// Few enough for the driver's queue, so that waiting for the GPU hides no cost.
constexpr int kLaunchesInRound = 500;

struct LoopTimes {
  double nanoseconds = 0;
  // Over the time of a launch that goes straight to the driver, in the same process.
  double over_direct = 0;
};

// What a new process prints.
LoopTimes TimeInProcess(bool traced) {
  const std::string folder = ProgramFolder();
  const std::string loop = absl::StrCat("'", folder, "/launchgate_bench' --launch-loop");
  const std::string command =
      traced ? absl::StrCat("'", folder, "/launchgate' run -- ", loop, " 2>/dev/null") : loop;
  // NOLINTNEXTLINE(bugprone-command-processor): it runs only this build's own programs.
  FILE* output = popen(command.c_str(), "r");
  std::array<char, 64> line{};
  LoopTimes times;
  if (output == nullptr || std::fgets(line.data(), line.size(), output) == nullptr ||
      pclose(output) != 0 ||
      !(std::istringstream(line.data()) >> times.nanoseconds >> times.over_direct)) {
    throw std::runtime_error("the loop of launches failed");
  }
  return times;
}

// The driver's own cuLaunchKernel, through the dlsym that the tracer does not replace.
decltype(&cuLaunchKernel) DirectLaunch() {
  const auto find = reinterpret_cast<decltype(&dlsym)>(
      dlvsym(dlopen("libc.so.6", RTLD_NOW), "dlsym", "GLIBC_2.34"));
  return reinterpret_cast<decltype(&cuLaunchKernel)>(
      find(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel"));
}

}  // namespace

void RunLaunchLoop() {
  const Driver driver = Must(Driver::Load());
  const auto launch = reinterpret_cast<decltype(&cuLaunchKernel)>(driver.Find("cuLaunchKernel"));
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  Must(LG_CUDA(driver, cuDevicePrimaryCtxRetain, &context, 0));
  Must(LG_CUDA(driver, cuCtxSetCurrent, context));
  Must(LG_CUDA(driver, cuModuleLoadData, &module, kEmptyKernel));
  Must(LG_CUDA(driver, cuModuleGetFunction, &kernel, module, "k"));
  int failures = 0;
  const auto time_round = [&](decltype(&cuLaunchKernel) through) {
    const double seconds = Time([&] {
      for (int i = 0; i < kLaunchesInRound; ++i) {
        failures |= through(kernel, 1 + i % 100, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr);
      }
    });
    Must(LG_CUDA(driver, cuCtxSynchronize));
    return seconds;
  };
  const auto direct = DirectLaunch();
  std::vector<double> rounds;
  std::vector<double> ratios;
  for (int round = 0; round < 200; ++round) {
    rounds.push_back(time_round(launch));
    ratios.push_back(rounds.back() / time_round(direct));
  }
  if (failures != 0) throw std::runtime_error("a launch failed");
  std::printf("%f %f\n", Quantile(rounds, 0.5) * 1e9 / kLaunchesInRound, Quantile(ratios, 0.5));
}

void MeasureTraced(Figures& figures) {
  std::vector<double> plain;
  std::vector<double> traced;
  std::vector<double> paired;
  for (int round = 0; round < 15; ++round) {
    plain.push_back(TimeInProcess(false).nanoseconds);
    const LoopTimes times = TimeInProcess(true);
    traced.push_back(times.nanoseconds);
    paired.push_back(times.over_direct);
  }
  figures.emplace_back("traced_over_plain", Quantile(traced, 0.5) / Quantile(plain, 0.5));
  figures.emplace_back("traced_extra_percent", 100 * (Quantile(paired, 0.5) - 1));
  figures.emplace_back("launch_ns", Quantile(plain, 0.5));
}

}  // namespace launchgate::bench
