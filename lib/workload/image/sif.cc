#include "lib/workload/image/sif.h"

#include "lib/base/arithmetic.h"
#include "lib/base/processor.h"
#include "lib/base/status.h"
#include "lib/module/bytes.h"

namespace launchgate {
namespace {

// Where the header has the number of descriptors, and their place.
constexpr size_t kDescriptorCountAt = 88;
constexpr size_t kDescriptorsAt = 96;
// Apptainer makes room for 48.
constexpr uint64_t kMostDescriptors = 4096;
constexpr size_t kDescriptorBytes = 585;

// One data object of the file. The last three are only a partition's.
struct SifDescriptor {
  explicit SifDescriptor(std::string_view bytes)
      : type(NumberAt<uint32_t>(bytes, 0)),
        is_used(bytes[4] != 0),
        offset(NumberAt<uint64_t>(bytes, 17)),
        size(NumberAt<uint64_t>(bytes, 25)),
        file_system(NumberAt<uint32_t>(bytes, 201)),
        partition_type(NumberAt<uint32_t>(bytes, 205)),
        architecture(bytes.substr(209, 2)) {}

  uint32_t type;
  bool is_used;
  uint64_t offset;
  uint64_t size;
  uint32_t file_system;
  uint32_t partition_type;
  std::string_view architecture;
};

constexpr uint32_t kPartitionObject = 0x4004;
constexpr uint32_t kSquashFsPartition = 1;
constexpr uint32_t kPrimarySystem = 2;

// SIF numbers the processors that Go knows.
std::string_view ProcessorOfSif(std::string_view architecture) {
  if (architecture == "02") return kUsualProcessor;
  if (architecture == "04") return "aarch64";
  return architecture == "06" ? "ppc64le" : "";
}

}  // namespace

absl::StatusOr<SifSystem> FindSifSystem(Input& input, uint64_t file_bytes) {
  const auto damaged = [] { return absl::DataLossError("the SIF file is cut short or damaged"); };
  const auto count = NumberAt<uint64_t>(input.head(), kDescriptorCountAt);
  if (count == 0 || count > kMostDescriptors) return damaged();
  ABSL_ASSIGN_OR_RETURN(
      const std::string table,
      input.ReadAt(NumberAt<uint64_t>(input.head(), kDescriptorsAt), count * kDescriptorBytes));
  if (table.size() != count * kDescriptorBytes) return damaged();
  SifSystem system;
  for (size_t at = 0; at < table.size(); at += kDescriptorBytes) {
    const SifDescriptor object(std::string_view(table).substr(at));
    if (!object.is_used) continue;
    if (SaturatingSum(object.offset, object.size) > file_bytes) return damaged();
    if (object.type != kPartitionObject) continue;
    if (object.partition_type == kPrimarySystem && object.file_system == kSquashFsPartition) {
      system.offset = object.offset;
      system.facts.set_processor(ProcessorOfSif(object.architecture));
    } else {
      system.facts.set_unknown_reason(
          "the image has an overlay or a data partition, which is not read");
    }
  }
  if (system.offset != 0) return system;
  return absl::UnimplementedError(
      "it is a SIF file whose root is encrypted, ext3 or in OCI layers, which is not read: give a "
      "sandbox folder built from it");
}

}  // namespace launchgate
