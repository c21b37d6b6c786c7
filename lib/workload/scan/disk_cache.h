// Bytes by key, as files in one folder that many processes may use at once.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "launchgate/scan.h"

namespace launchgate {

// An entry is compressed with a checksum and then renamed into place. A reader thus sees a whole
// entry or none, also after a crash. No failure is an error: the caller just works the bytes out.
class DiskCache {
 public:
  explicit DiskCache(const LayerCacheOptions& options)
      : folder_(options.folder), max_bytes_(options.max_bytes) {}

  // `key` is a SHA-256 in hexadecimal. An entry of over `most_bytes` is not returned.
  std::optional<std::string> Get(const std::string& key, uint64_t most_bytes) const;
  void Put(const std::string& key, std::string_view bytes) const;

  // Removes the entries that were used longest ago, until the rest are within the bound.
  void Trim() const;

 private:
  const std::filesystem::path folder_;
  const uint64_t max_bytes_;
};

}  // namespace launchgate
