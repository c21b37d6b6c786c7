#include "lib/workload/scan/triton_metadata.h"

#include <nlohmann/json.hpp>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/base/text_file.h"
#include "lib/check/triton_launch.h"
#include "lib/policy/shape.h"

namespace launchgate {
namespace {

using nlohmann::json;

// Above this size, Triton's loader opts in to more shared memory.
constexpr uint32_t kSharedBytesWithoutOptIn = 48 * 1024;

bool IsForCuda(const json& metadata) {
  const json target = metadata.value("target", json());
  if (target.is_object()) return target.value("backend", json("cuda")) == "cuda";
  if (target.is_array() && !target.empty()) return target[0] == "cuda";
  return true;
}

absl::StatusOr<uint32_t> Count(const json& value, std::string_view key) {
  if (value.is_number_unsigned() && value.get<uint64_t>() <= UINT32_MAX) {
    return value.get<uint32_t>();
  }
  return absl::InvalidArgumentError(absl::StrCat(key, " is missing, or is no whole number"));
}

absl::StatusOr<uint32_t> Field(const json& metadata, const char* key,
                               std::optional<uint32_t> otherwise = std::nullopt) {
  const json value = metadata.value(key, json());
  if (value.is_null() && otherwise.has_value()) return *otherwise;
  return Count(value, key);
}

// Older releases spread a program's blocks over three axes; newer ones keep them on x.
absl::StatusOr<Dim3> ClusterOf(const json& metadata) {
  ABSL_ASSIGN_OR_RETURN(const uint32_t blocks, Field(metadata, "num_ctas", 1));
  if (const json dims = metadata.value("cluster_dims", json());
      dims.is_array() && dims.size() == 3) {
    Dim3 spread;
    for (int axis = 0; axis < 3; ++axis) {
      ABSL_ASSIGN_OR_RETURN(spread[axis], Count(dims[axis], "an axis of cluster_dims"));
    }
    if (Volume(spread) == blocks || !metadata.contains("num_ctas")) return spread;
  }
  return Dim3{blocks, 1, 1};
}

// Triton 3.6 and later do. The metadata has triton_version from 3.3 on, and cluster_dims until 3.5.
bool AllowsNonPortableCluster(const json& metadata) {
  const json version = metadata.value("triton_version", json());
  int major = 0;
  int minor = 0;
  if (version.is_string()) {
    const std::vector<std::string> numbers =
        absl::StrSplit(version.get<std::string>(), absl::ByAnyChar(".+"));
    if (numbers.size() >= 2 && absl::SimpleAtoi(numbers[0], &major) &&
        absl::SimpleAtoi(numbers[1], &minor)) {
      return std::pair(major, minor) >= std::pair(3, 6);
    }
  }
  return !metadata.contains("cluster_dims");
}

absl::Status DeriveLaunch(const json& metadata, v1::Launch* launch) {
  const json name = metadata.value("name", json());
  if (!name.is_string()) return absl::InvalidArgumentError("name is missing, or is no string");
  launch->set_kernel(Printable(name.get<std::string>()));

  ABSL_ASSIGN_OR_RETURN(const uint32_t warps, Field(metadata, "num_warps"));
  ABSL_ASSIGN_OR_RETURN(const uint32_t warp_size, Field(metadata, "warp_size", 32));
  if (uint64_t{warps} * warp_size > UINT32_MAX) {
    return absl::InvalidArgumentError("the block does not fit 32 bits");
  }
  SetShape({warps * warp_size, 1, 1}, launch->mutable_block());

  ABSL_ASSIGN_OR_RETURN(const uint32_t shared, Field(metadata, "shared"));
  launch->set_dynamic_shared_bytes(shared);
  launch->set_shared_opt_in(shared > kSharedBytesWithoutOptIn);
  ABSL_ASSIGN_OR_RETURN(const uint32_t columns, Field(metadata, "tmem_size", 0));
  launch->set_tensor_memory_columns(columns);

  ABSL_ASSIGN_OR_RETURN(const Dim3 cluster, ClusterOf(metadata));
  launch->set_cooperative(metadata.value("launch_cooperative_grid", json()) == true);
  if (cluster != Dim3{}) SetShape(cluster, launch->mutable_cluster());
  launch->set_non_portable_cluster(Volume(cluster) == kTritonLargeCluster &&
                                   AllowsNonPortableCluster(metadata));
  SetShape(cluster, launch->mutable_grid());
  return absl::OkStatus();
}

}  // namespace

bool MayBeTritonMetadata(std::string_view head) {
  return absl::StrContains(absl::StrReplaceAll(head, {{std::string_view("\0", 1), ""}}),
                           "\"num_warps\"");
}

std::optional<absl::StatusOr<v1::Launch>> ReadTritonMetadata(std::string_view text) {
  if (absl::StrContains(text, '\0')) return absl::InvalidArgumentError(kHoldsNul);
  const json metadata = json::parse(text, nullptr, false);
  if (metadata.is_discarded()) return absl::InvalidArgumentError("it is no JSON object");
  if (!metadata.contains("num_warps")) return std::nullopt;
  if (!IsForCuda(metadata)) return absl::UnimplementedError("it is for another backend");
  v1::Launch launch;
  if (absl::Status status = DeriveLaunch(metadata, &launch); !status.ok()) return status;
  return launch;
}

}  // namespace launchgate
