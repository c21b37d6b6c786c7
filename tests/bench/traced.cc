// What `launchgate run` adds to a launch.

#include <array>
#include <cstdio>

#include "absl/strings/numbers.h"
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

// The nanoseconds for a launch that a new process prints.
double TimeInProcess(bool traced) {
  const std::string folder = ProgramFolder();
  const std::string loop = absl::StrCat("'", folder, "/launchgate_bench' --launch-loop");
  const std::string command =
      traced ? absl::StrCat("'", folder, "/launchgate' run -- ", loop, " 2>/dev/null") : loop;
  // NOLINTNEXTLINE(bugprone-command-processor): it runs only this build's own programs.
  FILE* output = popen(command.c_str(), "r");
  std::array<char, 64> line{};
  double nanoseconds = 0;
  if (output == nullptr || std::fgets(line.data(), line.size(), output) == nullptr ||
      pclose(output) != 0 || !absl::SimpleAtod(line.data(), &nanoseconds)) {
    throw std::runtime_error("the loop of launches failed");
  }
  return nanoseconds;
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
  std::vector<double> rounds;
  int failures = 0;
  for (int round = 0; round < 200; ++round) {
    rounds.push_back(Time([&] {
      for (int i = 0; i < kLaunchesInRound; ++i) {
        failures |= launch(kernel, 1 + i % 100, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr);
      }
    }));
    Must(LG_CUDA(driver, cuCtxSynchronize));
  }
  if (failures != 0) throw std::runtime_error("a launch failed");
  std::printf("%f\n", Quantile(rounds, 0.5) * 1e9 / kLaunchesInRound);
}

void MeasureTraced(Figures& figures) {
  std::vector<double> plain;
  std::vector<double> traced;
  for (int round = 0; round < 15; ++round) {
    plain.push_back(TimeInProcess(false));
    traced.push_back(TimeInProcess(true));
  }
  figures.emplace_back("traced_over_plain", Quantile(traced, 0.5) / Quantile(plain, 0.5));
  figures.emplace_back("launch_ns", Quantile(plain, 0.5));
}

}  // namespace launchgate::bench
