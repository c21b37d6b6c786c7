#include "lib/workload/image/root_files.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace launchgate {
namespace {

using absl::StrCat;

constexpr std::string_view kWhiteout = ".wh.";
constexpr std::string_view kOpaqueWhiteout = ".wh..wh..opq";
// As in Linux.
constexpr int kMostLinksInPath = 40;

// Whether `layer` hides a lower file: it has an entry at `path`, or a non-folder above `path`.
bool Replaces(const Listing& layer, std::string_view path) {
  for (size_t slash = path.find('/'); slash != std::string_view::npos;
       slash = path.find('/', slash + 1)) {
    const auto above = layer.is_folder.find(HashOfPath(path.substr(0, slash)));
    if (above != layer.is_folder.end() && !above->second) return true;
  }
  return layer.is_folder.contains(HashOfPath(path));
}

void EraseUnder(std::string_view folder, Files* files) {
  auto file = files->lower_bound(std::string(folder));
  while (file != files->end() && file->first.starts_with(folder)) file = files->erase(file);
}

}  // namespace

bool IsWhiteout(std::string_view path) { return SplitPath(path).second.starts_with(kWhiteout); }

void ApplyLayer(const Listing& layer, Files* files) {
  for (const std::string& whiteout : layer.whiteouts) {
    const auto [folder, name] = SplitPath(whiteout);
    const std::string gone = StrCat(folder, name.substr(kWhiteout.size()));
    files->erase(gone);
    EraseUnder(name == kOpaqueWhiteout ? std::string(folder) : gone + "/", files);
  }
  std::erase_if(*files, [&](const auto& file) { return Replaces(layer, file.first); });
  files->insert(layer.files.begin(), layer.files.end());
}

std::optional<std::string> FollowLinks(const Files& files, std::string_view path) {
  // The components still to come, with the next one last.
  std::vector<std::string_view> ahead;
  const auto put_ahead = [&](std::string_view more) {
    const std::vector<std::string_view> names = absl::StrSplit(more, '/', absl::SkipEmpty());
    ahead.insert(ahead.end(), names.rbegin(), names.rend());
  };
  put_ahead(path);
  std::string reached;
  for (int links = 0; !ahead.empty();) {
    const std::string_view name = ahead.back();
    ahead.pop_back();
    if (name == "..") reached.resize(std::max<size_t>(SplitPath(reached).first.size(), 1) - 1);
    if (name == ".." || name == ".") continue;
    std::string next = StrCat(reached, reached.empty() ? "" : "/", name);
    const auto file = files.find(next);
    if (file == files.end() || file->second->link_target.empty()) {
      reached = std::move(next);
      if (reached.size() >= PATH_MAX) return std::nullopt;
      continue;
    }
    if (++links > kMostLinksInPath) return std::nullopt;
    if (file->second->link_target.starts_with('/')) reached.clear();
    put_ahead(file->second->link_target);
  }
  return reached;
}

const Content* FindFile(const Files& files, std::string_view path) {
  const auto found = files.find(FollowLinks(files, path).value_or(""));
  return found != files.end() ? found->second.get() : nullptr;
}

std::vector<std::string> ListFolder(const Files& files, std::string_view folder) {
  std::vector<std::string> paths;
  std::optional<std::string> prefix = FollowLinks(files, folder);
  if (!prefix.has_value()) return paths;
  if (!prefix->empty()) *prefix += '/';
  auto file = files.lower_bound(*prefix);
  while (file != files.end() && file->first.starts_with(*prefix)) {
    const size_t slash = file->first.find('/', prefix->size());
    if (slash == std::string::npos) {
      paths.push_back(file++->first);
    } else {
      // '0' follows '/', so this passes over a whole subfolder.
      file = files.lower_bound(file->first.substr(0, slash) + '0');
    }
  }
  return paths;
}

}  // namespace launchgate
