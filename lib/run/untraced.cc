#include "lib/run/untraced.h"

#include <filesystem>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/trace/records.h"

namespace launchgate {

void UntracedSearch::Look(pid_t pid) {
  namespace fs = std::filesystem;
  constexpr size_t kMostPrograms = 5;
  const fs::path process = fs::path("/proc") / std::to_string(pid);
  if (!traced_.contains(pid) && programs_.size() < kMostPrograms) {
    const std::string maps = ReadFile(process / "maps").value_or("");
    if (absl::StrContains(maps, "/libcuda.so") && !absl::StrContains(maps, trace::kTracerFile)) {
      const std::string name = ReadFile(process / "comm").value_or("a process");
      programs_.insert(Printable(absl::StripAsciiWhitespace(name)));
    }
  }
  std::error_code gone;
  for (fs::directory_iterator thread(process / "task", gone), end; !gone && thread != end;
       thread.increment(gone)) {
    std::istringstream children(ReadFile(thread->path() / "children").value_or(""));
    for (pid_t child = 0; children >> child;) Look(child);
  }
}

}  // namespace launchgate
