#include "lib/worker/host.h"

#include <unistd.h>

#include <algorithm>
#include <vector>

#include "absl/strings/str_split.h"
#include "lib/base/arithmetic.h"
#include "lib/base/file.h"

namespace launchgate {
namespace {

namespace fs = std::filesystem;

// More workers than this add little speed.
constexpr uint64_t kMostWorkersByDefault = 16;

}  // namespace

int DefaultWorkerCount(int cpus, uint64_t worker_memory_bytes, const fs::path& root) {
  // A large machine keeps half of its CPUs for warm requests and for tenants.
  uint64_t count = std::min<uint64_t>(std::max(cpus / 2, std::min(cpus, 2)), kMostWorkersByDefault);
  const auto by_cpu = [&](uint64_t quota, uint64_t period) {
    if (quota != 0 && period != 0) count = std::min(count, DivideUp(quota, period));
  };
  const auto by_memory = [&](uint64_t bytes) {
    if (bytes != 0) count = std::min(count, bytes / worker_memory_bytes);
  };
  by_memory(static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize());
  const std::string groups = ReadFile(root / "proc/self/cgroup").value_or("");
  for (const std::string_view line : absl::StrSplit(groups, '\n')) {
    // "ID:CONTROLLERS:PATH", with no controllers in v2.
    const std::vector<std::string> parts = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (parts.size() != 3) continue;
    for (fs::path group = fs::path(parts[2]).relative_path();; group = group.parent_path()) {
      const fs::path folder = root / "sys/fs/cgroup" / parts[1] / group;
      by_cpu(ReadNumber(folder / "cpu.max"), ReadNumber(folder / "cpu.max", 1));
      by_cpu(ReadNumber(folder / "cpu.cfs_quota_us"), ReadNumber(folder / "cpu.cfs_period_us"));
      by_memory(ReadNumber(folder / "memory.max"));
      by_memory(ReadNumber(folder / "memory.limit_in_bytes"));
      if (group.empty()) break;
    }
  }
  return static_cast<int>(std::max<uint64_t>(count, 1));
}

std::string FindWorkerProgram() {
  return FindProgram("launchgate-worker", ProgramFolder(), "/usr/local/bin");
}

std::string FindPtxas() { return FindProgram("ptxas", HelperFolder(), "/usr/local/cuda/bin"); }

}  // namespace launchgate
