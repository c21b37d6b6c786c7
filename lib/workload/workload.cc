#include "launchgate/workload.h"

#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/policy/plan.h"
#include "lib/workload/binary_file.h"
#include "lib/workload/load_check.h"
#include "lib/workload/triton_cache.h"

namespace launchgate {
namespace {

absl::Status CheckFieldsForLoad(v1::Launch launch) {
  launch.clear_driver_cuda_version();
  if (launch.ByteSizeLong() == 0) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "without --kernel or a shape, a library is only checked for loading, which takes no launch "
      "flag but --driver-cuda-version");
}

}  // namespace

uint32_t Workload::AddModule(Module module, std::string_view path, v1::PartKind kind) {
  v1::Part* part = description.add_parts();
  part->set_path(Printable(path));
  part->set_kind(kind);
  part->set_digest(module.digest());
  modules.push_back(std::move(module));
  return modules.size() - 1;
}

uint32_t Workload::AddBinary(std::shared_ptr<const BinaryFile> binary, std::string_view path) {
  v1::Part* part = description.add_parts();
  part->set_path(Printable(path));
  part->set_kind(v1::PART_KIND_BINARY);
  part->set_fatbin_count(binary->fatbins().size());
  part->set_image_count(binary->image_count());
  binaries[modules.size()] = std::move(binary);
  modules.emplace_back("");
  return modules.size() - 1;
}

const BinaryFile* Workload::FindBinary(uint32_t part) const {
  const auto found = binaries.find(part);
  return found != binaries.end() ? found->second.get() : nullptr;
}

absl::StatusOr<Workload> ReadCodeFile(const std::string& path, const v1::Launch& launch) {
  ABSL_RETURN_IF_ERROR(ParseOpenLaunch(launch).status());
  Workload workload;
  *workload.description.mutable_open_launch() = launch;
  if (BinaryFile::IsHostBinary(path)) {
    ABSL_ASSIGN_OR_RETURN(BinaryFile binary, BinaryFile::Open(path));
    workload.AddBinary(std::make_shared<const BinaryFile>(std::move(binary)), path);
  } else {
    ABSL_ASSIGN_OR_RETURN(Module module, Module::FromFile(path));
    workload.AddModule(std::move(module), path);
  }
  return workload;
}

absl::StatusOr<Workload> ReadWorkload(const std::string& path, const v1::Launch& launch) {
  if (std::error_code unreadable; std::filesystem::is_directory(path, unreadable)) {
    return ReadTritonCache(path, launch);
  }
  if (launch.grid().empty() != launch.block().empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat(launch.grid().empty() ? "--grid" : "--block",
                     " is missing; give both --grid and --block, or neither"));
  }
  ABSL_ASSIGN_OR_RETURN(Workload workload, ReadCodeFile(path, launch));
  if (!workload.binaries.empty() && AsksOnlyForLoad(launch)) {
    ABSL_RETURN_IF_ERROR(CheckFieldsForLoad(launch));
  } else if (launch.block().empty()) {
    workload.description.add_notes(
        "no shape was given, so each kernel is judged at its best block size and the smallest "
        "valid grid");
  }
  return workload;
}

}  // namespace launchgate
