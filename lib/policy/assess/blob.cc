#include "lib/policy/assess/blob.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <type_traits>

#include "lib/base/architectures.h"

namespace launchgate {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint32_t kMagic = 'L' | 'G' << 8 | 'K' << 16 | 'B' << 24;

// The order of the fields is the format. Each is named, so that a new one does not compile until it
// is listed here.
template <typename Contents, typename Visitor>
void VisitFields(Contents& contents, Visitor& visitor) {
  const auto visit = [&visitor](auto&... fields) { (visitor.Visit(fields), ...); };
  auto& [device, module, kernel, generation, free_bytes] = contents;
  visit(generation, free_bytes);

  auto& [error, fails_on_any_gpu, several_images, relocatable, too_new, zstd, for_stand_in,
         ptx_version, toolkit_version, global_bytes] = module;
  visit(error, fails_on_any_gpu, several_images, relocatable, too_new, zstd, for_stand_in,
        ptx_version, toolkit_version, global_bytes);

  auto& [found, unresolved, explicit_cluster, blocks_are_clusters, uses_tensor_memory, stub,
         syncs_grid, registers, static_shared, barriers, launch_bound, driver_max_threads,
         max_cluster_rank, required_block, required_cluster, local_bytes, spill_bytes] = kernel;
  visit(found, unresolved, explicit_cluster, blocks_are_clusters, uses_tensor_memory, stub,
        syncs_grid, registers, static_shared, barriers, launch_bound, driver_max_threads,
        max_cluster_rank, required_block, required_cluster, local_bytes, spill_bytes);

  auto& [capability, driver, live, prohibited, cooperative, clusters, tensor_cores, tensor_columns,
         memory, max_grid, max_block, sms, warp_size, block_threads, sm_threads, sm_blocks,
         block_registers, sm_registers, block_shared, opt_in_shared, reserved_shared, sm_shared,
         cluster_table] = device;
  visit(capability, driver, live, prohibited, cooperative, clusters, tensor_cores, tensor_columns,
        memory, max_grid, max_block, sms, warp_size, block_threads, sm_threads, sm_blocks,
        block_registers, sm_registers, block_shared, opt_in_shared, reserved_shared, sm_shared,
        cluster_table);
}

using ClusterTable = std::span<const std::span<const int32_t>>;

// Counts the bytes that do not fit.
class Writer {
 public:
  explicit Writer(std::span<char> out) : out_(out) {}

  size_t size() const { return size_; }

  template <typename Plain>
    requires std::has_unique_object_representations_v<Plain>
  void Visit(const Plain& value) {
    if (size_ + sizeof value <= out_.size()) std::memcpy(&out_[size_], &value, sizeof value);
    size_ += sizeof value;
  }

  void Visit(const std::optional<uint64_t>& value) {
    Visit(value.has_value());
    Visit(value.value_or(0));
  }

  void Visit(const ClusterTable& table) {
    Visit(static_cast<uint32_t>(table.size()));
    for (const std::span<const int32_t> row : table) {
      Visit(static_cast<uint32_t>(row.size()));
      for (const int32_t cell : row) Visit(cell);
    }
  }

 private:
  std::span<char> out_;
  size_t size_ = 0;
};

class Reader {
 public:
  Reader(std::span<const char> bytes, ClusterTableRoom room) : rest_(bytes), room_(room) {}

  bool read_exactly() const { return ok_ && rest_.empty(); }

  template <typename Plain>
    requires std::has_unique_object_representations_v<Plain>
  void Visit(Plain& value) {
    ok_ = ok_ && sizeof value <= rest_.size();
    if (!ok_) return;
    std::memcpy(&value, rest_.data(), sizeof value);
    rest_ = rest_.subspan(sizeof value);
  }

  void Visit(bool& value) {
    const auto byte = Read<uint8_t>();
    ok_ = ok_ && byte <= 1;
    value = byte == 1;
  }

  void Visit(std::optional<uint64_t>& value) {
    const auto present = Read<bool>();
    const auto number = Read<uint64_t>();
    value = present ? std::optional(number) : std::nullopt;
  }

  void Visit(ClusterTable& table) {
    const auto rows = TakeRoom(room_.rows);
    for (std::span<const int32_t>& row : rows) {
      const std::span<int32_t> cells = TakeRoom(room_.cells);
      for (int32_t& cell : cells) Visit(cell);
      row = cells;
    }
    table = rows;
  }

  template <typename Value>
  Value Read() {
    Value value{};
    Visit(value);
    return value;
  }

 private:
  // Reads a length, and takes as many elements.
  template <typename Element>
  std::span<Element> TakeRoom(std::span<Element>& room) {
    const auto length = Read<uint32_t>();
    ok_ = ok_ && length <= room.size();
    const std::span<Element> taken = room.first(ok_ ? length : 0);
    room = room.subspan(taken.size());
    return taken;
  }

  std::span<const char> rest_;
  ClusterTableRoom room_;
  bool ok_ = true;
};

// A daemon writes only figures that it has validated, but a checksum is easy to forge.
bool IsSafeToAssess(const BlobContents& contents) {
  const DeviceLimits& gpu = contents.device;
  return contents.module.error <= LoadError::kDamaged && gpu.warp_size != 0 &&
         gpu.warp_size <= kMostWarpSize && gpu.max_threads_per_block <= kMostThreadsPerBlock &&
         gpu.max_threads_per_sm >= gpu.warp_size && gpu.max_threads_per_sm <= kMostThreadsPerSm &&
         gpu.max_blocks_per_sm <= kMostBlocksPerSm &&
         gpu.shared_bytes_per_block <= gpu.shared_bytes_per_block_opt_in &&
         std::max({gpu.registers_per_block, gpu.registers_per_sm, gpu.shared_bytes_per_block_opt_in,
                   gpu.reserved_shared_bytes_per_block, gpu.shared_bytes_per_sm}) <= kMostSmBytes;
}

}  // namespace

uint64_t BlobChecksum(std::span<const char> bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return hash;
}

size_t WriteBlob(const BlobContents& contents, std::span<char> out) {
  Writer writer(out);
  writer.Visit(kMagic);
  writer.Visit(kBlobVersion);
  VisitFields(contents, writer);
  writer.Visit(BlobChecksum(out.first(std::min(writer.size(), out.size()))));
  return writer.size();
}

BlobError ReadBlob(std::span<const char> blob, ClusterTableRoom room, BlobContents* contents) {
  Reader reader(blob, room);
  if (reader.Read<uint32_t>() != kMagic) return BlobError::kNotABlob;
  const auto version = reader.Read<uint32_t>();
  if (version > kBlobVersion) return BlobError::kTooNew;
  VisitFields(*contents, reader);
  const auto checksum = reader.Read<uint64_t>();
  const bool whole = version == kBlobVersion && reader.read_exactly() &&
                     checksum == BlobChecksum(blob.first(blob.size() - sizeof checksum));
  return whole && IsSafeToAssess(*contents) ? BlobError::kNone : BlobError::kDamaged;
}

}  // namespace launchgate
