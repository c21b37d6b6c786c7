// What a scan found in a file, before the images among the files are put together.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "lib/workload/scan/code_reader.h"

namespace launchgate {

struct Content;

// By path. Files that hold nothing of interest are left out, and hard links share their content.
using Files = std::map<std::string, std::shared_ptr<const Content>>;

// An archive's members. Any tar archive may turn out to be a layer of an image.
struct Listing {
  Files files;
  // By a hash of its path, whether each member is a folder. That is all that a layer needs to
  // replace what is below it.
  absl::flat_hash_map<size_t, bool> is_folder;
  std::vector<std::string> whiteouts;
  bool is_static_library = false;
};

// At most one member is set.
struct Content {
  bool empty() const {
    return error.ok() && code == nullptr && archive == nullptr && json.empty() &&
           !triton_launch.has_value() && !is_compat_driver;
  }

  absl::Status error;
  std::shared_ptr<PendingPart> code;
  std::unique_ptr<Listing> archive;
  // Of a saved workload, or of what may be an image's index or manifest.
  std::string json;
  std::optional<absl::StatusOr<v1::Launch>> triton_launch;
  bool is_compat_driver = false;
};

}  // namespace launchgate
