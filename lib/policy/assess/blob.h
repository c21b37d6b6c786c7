// The blob that the PrepareKernel RPC gives and liblaunchgate_check opens: what the rules need to
// know of one kernel on one device.
//
// It is "LGKB", a 32-bit version, the fields that blob.cc lists, the cluster table, and a 64-bit
// FNV-1a hash of all before it. Numbers are little-endian.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "lib/policy/assess/inputs.h"

namespace launchgate {

// Raise it when a field is added, or a rule changes so that an older library would judge wrongly.
inline constexpr uint32_t kBlobVersion = 1;

struct BlobContents {
  DeviceLimits device;
  ModuleTraits module;
  KernelTraits kernel;
  uint64_t generation = 0;
  // As in Conditions.
  std::optional<uint64_t> free_bytes;
};

uint64_t BlobChecksum(std::span<const char> bytes);

// Returns the blob's size. Nothing is written past the end of `out`, which may be empty.
size_t WriteBlob(const BlobContents& contents, std::span<char> out);

// Where the cluster table of a blob is put.
struct ClusterTableRoom {
  // No blob of this size has more rows, or more cells.
  static constexpr size_t LengthFor(size_t blob_bytes) { return blob_bytes / sizeof(int32_t); }

  std::span<std::span<const int32_t>> rows;
  std::span<int32_t> cells;
};

enum class BlobError : uint8_t { kNone, kNotABlob, kTooNew, kDamaged };

// Takes any bytes. What it accepts is safe to assess.
BlobError ReadBlob(std::span<const char> blob, ClusterTableRoom room, BlobContents* contents);

}  // namespace launchgate
