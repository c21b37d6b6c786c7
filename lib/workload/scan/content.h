// What a scan found in a file, before the layers of any container image are applied.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "lib/workload/scan/code_reader.h"
#include "lib/workload/scan/package_metadata.h"

namespace launchgate {

struct Content;

// By path. Files that hold nothing of interest are left out, and hard links share their content.
using Files = std::map<std::string, std::shared_ptr<const Content>>;

// An archive's members. Any tar archive may turn out to be a layer of an image.
struct Listing {
  Files files;
  // Whether each member is a folder, by a hash of the member's path. A layer needs no more than
  // that to replace the files of the layers below.
  absl::flat_hash_map<size_t, bool> is_folder;
  std::vector<std::string> whiteouts;
  bool is_static_library = false;
  // A tar archive that stops between two members. Some builders end a whole layer so.
  bool lacks_end = false;
};

// At most one member is set.
struct Content {
  bool empty() const {
    return error.ok() && code == nullptr && archive == nullptr && json.empty() &&
           !triton_launch.has_value() && package == nullptr && !host_links.has_value() &&
           !is_unknown_archive && !is_compat_driver && !is_garbled_code && !is_broken_link;
  }

  absl::Status error;
  std::shared_ptr<PendingPart> code;
  std::unique_ptr<Listing> archive;
  // The text of a saved workload, or of what may be a container image's index or manifest.
  std::string json;
  std::optional<absl::StatusOr<v1::Launch>> triton_launch;
  std::unique_ptr<PackageMetadata> package;
  // Of a program or a library with no GPU code: the sonames that it links.
  std::optional<std::vector<std::string>> host_links;
  // The file has the name of an archive or an image, and is of no known format.
  bool is_unknown_archive = false;
  bool is_compat_driver = false;
  // These two matter only in a Triton cache: a NAME.cubin or NAME.ptx whose content is no GPU code,
  // and a NAME.json that is a broken or looping link.
  bool is_garbled_code = false;
  bool is_broken_link = false;
};

}  // namespace launchgate
