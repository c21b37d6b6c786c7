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

// The same in every process of one build, since the layer cache keeps it.
inline size_t HashOfPath(std::string_view path) { return std::hash<std::string_view>()(path); }

// "a/b/" and "c" for "a/b/c".
inline std::pair<std::string_view, std::string_view> SplitPath(std::string_view path) {
  const size_t name = path.rfind('/') + 1;
  return {path.substr(0, name), path.substr(name)};
}

// An archive's members. Any tar archive may turn out to be a layer of an image.
struct Listing {
  Files files;
  // Whether each member is a folder, by a hash of the member's path. A layer needs no more than
  // that to replace the files of the layers below.
  absl::flat_hash_map<size_t, bool> is_folder;
  std::vector<std::string> whiteouts;
  bool is_static_library = false;
  // A tar archive that stops between two members, as some builders end a whole layer, or that has
  // more than zeros behind its end.
  bool lacks_end = false;
  bool is_compressed = false;
  // Set for an image's whole file system, with what the SIF or SquashFS file itself says.
  std::optional<v1::ContainerImage> root;
};

// Besides the digest, at most one field is set.
struct Content {
  bool empty() const {
    return error.ok() && code == nullptr && archive == nullptr && text.empty() &&
           !triton_launch.has_value() && package == nullptr && !host_links.has_value() &&
           libcuda == nullptr && link_target.empty() && !is_unknown_archive && !is_garbled_code &&
           !is_broken_link;
  }

  absl::Status error;
  std::shared_ptr<PendingPart> code;
  std::shared_ptr<Listing> archive;
  // Of a saved workload, or of a file that may describe a container image or its start-up.
  std::string text;
  std::optional<absl::StatusOr<v1::Launch>> triton_launch;
  std::shared_ptr<const PackageMetadata> package;
  // Of a program or a library with no GPU code: the sonames that it links.
  std::optional<std::vector<std::string>> host_links;
  // Only what the file itself says, and its version.
  std::shared_ptr<const v1::Libcuda> libcuda;
  // Of a symbolic link that the scan did not follow.
  std::string link_target;
  // The file has the name of an archive or an image, and is of no known format.
  bool is_unknown_archive = false;
  // These two matter only in a Triton cache: a NAME.cubin or NAME.ptx whose content is no GPU code,
  // and a NAME.json that is a broken or looping link.
  bool is_garbled_code = false;
  bool is_broken_link = false;
  // Of a file that may be a layer: the digest of the bytes that were read.
  std::string digest;
};

// The memory that a listing takes for an entry, beyond its name: with content, and without.
inline constexpr uint64_t kListedBytes = 128 + sizeof(Content);
inline constexpr uint64_t kHashedBytes = 32;

}  // namespace launchgate
