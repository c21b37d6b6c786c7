// launchgate_bench: each figure is a ratio to a baseline measured in the same run.

#include <iostream>
#include <set>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "tests/bench/rig.h"

int main(int argc, char** argv) {
  namespace bench = launchgate::bench;
  if (argc == 4 && argv[1] == std::string_view("--floor")) {
    bench::RunFloorServer(argv[2], argv[3]);
    return 0;
  }
  std::set<std::string_view> flags(argv + 1, argv + argc);
  const bool live = flags.erase("--live") != 0;
  const bool growth = flags.erase("--growth") != 0;
  const bool json = flags.erase("--json") != 0;
  const bool one_shot = flags.erase("--one-shot") != 0;
  const bool launch_loop = flags.erase("--launch-loop") != 0;
  const bool only_traced = flags.erase("--traced") != 0;
  const bool only_prepared = flags.erase("--prepared") != 0;
  if (!flags.empty()) {
    std::cerr
        << "usage: launchgate_bench [--live|--traced|--prepared] [--growth] [--json]\n"
           "  --live      use this node's GPU, not the h100-sxm profile, and compare with its "
           "driver\n"
           "  --traced    of those figures, only what `launchgate run` adds to a launch\n"
           "  --prepared  of those figures, only the prepared checks'\n"
           "  --growth    also measure growth with cores, cached modules and sizes (slow)\n";
    return flags.contains("--help") ? 0 : 2;
  }
  bench::Figures figures;
  try {
    if (one_shot || launch_loop) {
      (one_shot ? bench::RunOneShot : bench::RunLaunchLoop)();
      return 0;
    }
    if (live || only_traced) bench::MeasureTraced(figures);
    if (!only_traced && !only_prepared) bench::MeasureWarm(live, figures);
    if (live) bench::MeasureLive(figures);
    if (live || only_prepared) bench::MeasurePrepared(figures);
    if (growth) bench::MeasureGrowth(live, figures);
  } catch (const std::exception& error) {
    std::cerr << "launchgate_bench: " << error.what() << '\n';
    return 1;
  }
  if (json) {
    const auto member = [](std::string* out, const auto& figure) {
      absl::StrAppendFormat(out, "\"%s\": %.3f", figure.first, figure.second);
    };
    std::cout << '{' << absl::StrJoin(figures, ", ", member) << "}\n";
  } else {
    for (const auto& [key, value] : figures) absl::PrintF("%-32s %10.2f\n", key, value);
  }
  return 0;
}
