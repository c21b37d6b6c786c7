// The fatbin container: a 16-byte header, then entries of a header and a payload each.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "lib/policy/image.h"

namespace launchgate {

enum class Compression : uint8_t { kNone, kLz4, kZstd };

struct FatbinEntry {
  ImageKind kind;
  // Of the entry's header, from the start of the fatbin. The payload follows the header.
  uint64_t offset = 0;
  uint32_t header_bytes = 0;
  uint64_t payload_bytes = 0;
  Compression compression = Compression::kNone;
  uint32_t compressed_bytes = 0;
  uint64_t unpacked_bytes = 0;
  // What nvcc recorded for the JIT of a PTX entry, such as "-maxrregcount=32".
  std::string compiler_options;
};

struct FatbinIndex {
  std::vector<FatbinEntry> entries;
  // Of the whole fatbin.
  uint64_t bytes = 0;

  std::vector<ImageKind> kinds() const;
};

// Gives `size` bytes from `offset` past the start of a fatbin, or fewer at the end of the input.
using ByteReader = absl::FunctionRef<absl::StatusOr<std::string>(uint64_t offset, uint64_t size)>;

bool IsFatbin(std::string_view bytes);

// Reads the headers only. `available` is how many bytes there are from the fatbin's start.
// Damage is DATA_LOSS.
absl::StatusOr<FatbinIndex> IndexFatbin(ByteReader read, uint64_t available);
absl::StatusOr<FatbinIndex> IndexFatbin(std::string_view fatbin);

// An entry's image. RESOURCE_EXHAUSTED past `max_bytes`, and DATA_LOSS for damage.
absl::StatusOr<std::string> UnpackImage(std::string_view fatbin, const FatbinEntry& entry,
                                        uint64_t max_bytes);

// How much memory the next function needs for an entry whose sizes each fit an `int`.
uint64_t BytesToUnpack(const FatbinEntry& entry);

// An entry's image, from a file in which the fatbin starts at `fatbin_offset`. It lies in `buffer`.
absl::StatusOr<std::string_view> UnpackImage(int fd, uint64_t fatbin_offset,
                                             const FatbinEntry& entry, char* buffer);

// A smaller fatbin that gets the same verdict on one GPU. It has only the image that the driver
// would take or, if none fits, every entry's header and no payload.
absl::StatusOr<std::string> SliceFatbin(ByteReader read, const FatbinIndex& index,
                                        int compute_capability);

}  // namespace launchgate
