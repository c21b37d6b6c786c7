#include "lib/workload/triton_cache.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/base/text_file.h"
#include "lib/policy/plan.h"
#include "lib/policy/shape.h"

namespace launchgate {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

// Triton's loader opts in above this, and from 3.6 on its launcher allows a non-portable cluster of
// this size.
constexpr uint32_t kSharedBytesWithoutOptIn = 48 * 1024;
constexpr uint32_t kNonPortableClusterSize = 16;

// False also for a link that loops, or that leads nowhere.
bool IsFile(const fs::path& path) {
  std::error_code unreachable;
  return fs::is_regular_file(path, unreachable);
}

// `broken_links` counts those that are named as metadata is.
absl::StatusOr<std::vector<fs::path>> MetadataFiles(const fs::path& folder, size_t* broken_links) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const fs::path& path = entry->path();
    if (path.extension() != ".json" || path.filename().native().starts_with("__grp__")) continue;
    if (IsFile(path)) {
      files.push_back(path);
    } else if (std::error_code unreachable; !fs::exists(path, unreachable)) {
      ++*broken_links;
    }
  }
  if (error) return absl::ErrnoToStatus(error.value(), "cannot walk " + folder.native());
  std::ranges::sort(files);
  return files;
}

// The cubin is what Triton loads.
std::optional<fs::path> CodeBeside(fs::path metadata) {
  for (const char* extension : {".cubin", ".ptx"}) {
    if (IsFile(metadata.replace_extension(extension))) return metadata;
  }
  return std::nullopt;
}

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

absl::StatusOr<uint32_t> Product(uint32_t a, uint32_t b, std::string_view what) {
  if (uint64_t{a} * b <= UINT32_MAX) return a * b;
  return absl::InvalidArgumentError(absl::StrCat(what, " does not fit 32 bits"));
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

// triton_version is recorded from 3.3 on, and cluster_dims until 3.5.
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

bool IsEmptyGrid(const v1::Launch& launch) {
  return !launch.grid().empty() && Volume(ShapeOf(launch.grid())) == 0;
}

absl::Status DeriveLaunch(const json& metadata, v1::Launch* launch) {
  const json name = metadata.value("name", json());
  if (!name.is_string()) return absl::InvalidArgumentError("name is missing, or is no string");
  launch->set_kernel(Printable(name.get<std::string>()));

  ABSL_ASSIGN_OR_RETURN(const uint32_t warps, Field(metadata, "num_warps"));
  ABSL_ASSIGN_OR_RETURN(const uint32_t warp_size, Field(metadata, "warp_size", 32));
  ABSL_ASSIGN_OR_RETURN(const uint32_t threads, Product(warps, warp_size, "the block"));
  SetShape({threads, 1, 1}, launch->mutable_block());

  ABSL_ASSIGN_OR_RETURN(const uint32_t shared, Field(metadata, "shared"));
  launch->set_dynamic_shared_bytes(shared);
  launch->set_shared_opt_in(shared > kSharedBytesWithoutOptIn);
  ABSL_ASSIGN_OR_RETURN(const uint32_t columns, Field(metadata, "tmem_size", 0));
  launch->set_tensor_memory_columns(columns);

  ABSL_ASSIGN_OR_RETURN(const Dim3 cluster, ClusterOf(metadata));
  const bool non_portable = Volume(cluster) == kNonPortableClusterSize;
  if (IsEmptyGrid(*launch)) {
    // Triton makes no launch, but has by then loaded the kernel and checked what one block needs.
    // So ask of the least launch, which the kernel's own cluster directive can still shape.
    SetShape(cluster, launch->mutable_grid());
    launch->set_non_portable_cluster(non_portable);
    return absl::OkStatus();
  }
  launch->set_cooperative(metadata.value("launch_cooperative_grid", json()) == true);
  if (cluster != Dim3{}) SetShape(cluster, launch->mutable_cluster());
  launch->set_non_portable_cluster(non_portable && AllowsNonPortableCluster(metadata));
  Dim3 grid = launch->grid().empty() ? Dim3{} : ShapeOf(launch->grid());
  for (int axis = 0; axis < 3; ++axis) {
    ABSL_ASSIGN_OR_RETURN(grid[axis], Product(grid[axis], cluster[axis], "the grid in blocks"));
  }
  SetShape(grid, launch->mutable_grid());
  return absl::OkStatus();
}

// Entries are named by hashes of 52 or 64 characters, of which a few tell them apart.
std::string EntryLabel(const fs::path& folder, const fs::path& code) {
  constexpr size_t kShortestHash = 32;
  constexpr size_t kHashShown = 12;
  const fs::path relative = code.lexically_relative(folder);
  const std::string entry = relative.parent_path().filename();
  if (entry.size() < kShortestHash) return Printable(relative.native());
  return Printable((relative.parent_path().parent_path() / entry.substr(0, kHashShown)).native());
}

}  // namespace

std::optional<absl::StatusOr<v1::Launch>> TritonLaunch(std::string_view metadata) {
  const std::string without_nuls = absl::StrReplaceAll(metadata, {{std::string_view("\0", 1), ""}});
  if (!absl::StrContains(without_nuls, "\"num_warps\"")) return std::nullopt;
  if (without_nuls.size() != metadata.size()) return absl::InvalidArgumentError(kHoldsNul);
  const json parsed = json::parse(metadata, nullptr, false);
  if (parsed.is_discarded()) return absl::InvalidArgumentError("it is no JSON object");
  if (!parsed.contains("num_warps") || !IsForCuda(parsed)) return std::nullopt;
  v1::Launch launch;
  if (absl::Status status = DeriveLaunch(parsed, &launch); !status.ok()) return status;
  return launch;
}

absl::StatusOr<Workload> ReadTritonCache(const fs::path& folder, const v1::Launch& given) {
  ABSL_RETURN_IF_ERROR(ParseOpenLaunch(given).status());
  if (!given.block().empty() || !given.cluster().empty() || given.dynamic_shared_bytes() != 0 ||
      given.shared_opt_in() || given.has_shared_limit_bytes() || given.non_portable_cluster() ||
      given.cooperative() || given.tensor_memory_columns() != 0) {
    return absl::InvalidArgumentError(
        "a Triton cache's metadata sets the block, cluster, shared memory, tensor memory and "
        "cooperative; leave those flags out");
  }
  size_t broken_links = 0;
  ABSL_ASSIGN_OR_RETURN(const std::vector<fs::path> files, MetadataFiles(folder, &broken_links));
  Workload workload;
  v1::Workload& description = workload.description;
  size_t skipped = 0;
  bool old_launcher = false;
  for (const fs::path& file : files) {
    const std::optional<fs::path> code = CodeBeside(file);
    // Other programs' JSON, in any encoding, may lie in the folder too.
    ABSL_ASSIGN_OR_RETURN(const std::string text,
                          code.has_value() ? ReadTextFile(file) : ReadFile(file));
    const json metadata = json::parse(text, nullptr, false);
    if (code.has_value() && !metadata.is_object()) {
      return absl::InvalidArgumentError(file.native() + " is no JSON object");
    }
    if (!code.has_value() || !IsForCuda(metadata)) {
      skipped += metadata.contains("num_warps") ? 1 : 0;
      continue;
    }
    v1::BatchItem item;
    *item.mutable_launch() = given;
    ABSL_RETURN_IF_ERROR(WithPrefix(file.native(), DeriveLaunch(metadata, item.mutable_launch())));
    if (!given.kernel().empty() && given.kernel() != item.launch().kernel()) continue;
    ABSL_ASSIGN_OR_RETURN(Module module, Module::FromFile(*code));
    item.set_module(
        workload.AddModule(std::move(module), code->native(), v1::PART_KIND_TRITON_KERNEL));
    if (const fs::path ptx = fs::path(*code).replace_extension(".ptx");
        ptx != *code && IsFile(ptx)) {
      workload.ptx_paths[item.module()] = ptx;
    }
    old_launcher |= Volume(ShapeOf(item.launch().cluster())) == kNonPortableClusterSize &&
                    !item.launch().non_portable_cluster();
    item.set_label(EntryLabel(folder, *code));
    *description.add_launches() = std::move(item);
  }
  if (description.launches().empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat(folder.native(), " holds no GPU code to judge, and no Triton kernel",
                     given.kernel().empty() ? "" : " named " + given.kernel(),
                     " for CUDA (NAME.json beside NAME.cubin or NAME.ptx)"));
  }
  if (given.grid().empty()) {
    description.add_notes(
        "Triton's metadata has no grid, so each kernel is judged at the smallest valid one; give "
        "--grid for another");
  }
  if (IsEmptyGrid(given)) {
    description.add_notes(
        "Triton skips a launch with an empty grid, but still loads the kernel and checks its "
        "threads and memory, so each kernel is judged at the smallest valid grid");
  }
  if (old_launcher) {
    description.add_notes(
        "Triton before 3.6 never sets non_portable_cluster; for num_ctas=16, use 3.6 or later");
  }
  if (skipped != 0) {
    description.add_notes(absl::StrCat("left out ", Counted(skipped, "kernel"),
                                       " of another backend, or with no cubin or PTX"));
  }
  if (broken_links != 0) {
    description.add_notes(absl::StrCat("left out ", Counted(broken_links, "broken or looping link"),
                                       " named *.json"));
  }
  return workload;
}

}  // namespace launchgate
