#include "launchgate/workload.h"

#include <algorithm>

#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/check/check.h"
#include "lib/module/file_kind.h"
#include "lib/policy/plan.h"
#include "lib/workload/binary_file.h"
#include "lib/workload/kernel_list.h"
#include "lib/workload/scan/registry.h"
#include "lib/workload/scan/saved_workload.h"
#include "lib/workload/triton_cache.h"

namespace launchgate {
namespace {

// kModule is also any file that is not known, since the driver's answer to it is a verdict.
enum class PathKind : uint8_t { kModule, kBinary, kFolder, kOnlyForScan };

PathKind KindOfPath(const std::string& path) {
  std::error_code unreadable;
  if (ImageReference(path).has_value()) return PathKind::kOnlyForScan;
  if (std::filesystem::is_directory(path, unreadable)) return PathKind::kFolder;
  // A pipe can be read only once.
  if (!std::filesystem::is_regular_file(path, unreadable)) return PathKind::kModule;
  const absl::StatusOr<Fd> fd = OpenToRead(path);
  const std::string head = fd.ok() ? ReadAt(fd->get(), 0, kHeadBytes).value_or("") : "";
  switch (KindOfFile(head)) {
    case FileKind::kHostBinary:
      return PathKind::kBinary;
    case FileKind::kJson:
      return IsSavedWorkload(head) ? PathKind::kOnlyForScan : PathKind::kModule;
    case FileKind::kOther:
    case FileKind::kZeros:
    case FileKind::kPtx:
    case FileKind::kCubin:
    case FileKind::kFatbin:
      return PathKind::kModule;
    default:
      return PathKind::kOnlyForScan;
  }
}

// Whether the answer needs the file's code, and not only its facts.
bool NeedsCode(PathKind kind, const v1::Launch& launch) {
  const bool one_kernel =
      launch.kernel().empty() ? !launch.block().empty() : !IsKernelGlob(launch.kernel());
  return kind == PathKind::kModule || (kind == PathKind::kBinary && one_kernel);
}

bool ChoosesParts(const ScanOptions& options) {
  return !options.check.ignore().empty() || !options.check.require().empty() ||
         options.check.strict();
}

// A folder is a Triton cache if it has entries of one, and no binary with GPU code.
absl::StatusOr<Workload> ReadFolderOrCache(const std::string& path, const v1::Launch& launch,
                                           const ScanOptions& options) {
  absl::StatusOr<Workload> scanned = ReadFacts({path}, launch, options);
  if (FoundNoGpuCode(scanned.status())) return ReadTritonCache(path, launch);
  ABSL_RETURN_IF_ERROR(scanned.status());
  const auto has = [&](v1::PartKind kind) {
    return std::ranges::count(scanned->description.parts(), kind, &v1::Part::kind) != 0;
  };
  if (has(v1::PART_KIND_BINARY) || !has(v1::PART_KIND_TRITON_KERNEL)) return scanned;
  return ReadTritonCache(path, launch);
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
  const PathKind kind = KindOfPath(path);
  if (kind == PathKind::kOnlyForScan) {
    return absl::InvalidArgumentError(
        path + " is no module, program or shared library; `launchgate check` reads packages");
  }
  if (kind == PathKind::kBinary) {
    ABSL_ASSIGN_OR_RETURN(BinaryFile binary, BinaryFile::Open(path));
    workload.AddBinary(std::make_shared<const BinaryFile>(std::move(binary)), path);
  } else {
    ABSL_ASSIGN_OR_RETURN(Module module, Module::FromFile(path));
    workload.AddModule(std::move(module), path);
  }
  return workload;
}

absl::StatusOr<Workload> ReadFacts(const std::vector<std::string>& paths, const v1::Launch& launch,
                                   ScanOptions options) {
  ABSL_RETURN_IF_ERROR(ParseOpenLaunch(launch).status());
  options.all_kernels |= IsDemand(launch) || !launch.kernel().empty();
  Workload workload{.check = options.check};
  *workload.check.mutable_launch() = launch;
  ABSL_ASSIGN_OR_RETURN(workload.description, ScanWorkload(paths, options));
  if (!launch.kernel().empty()) {
    ABSL_RETURN_IF_ERROR(KeepKernels(launch.kernel(), &workload.description));
  }
  return workload;
}

absl::StatusOr<Workload> ReadToInspect(const std::string& path, const v1::Launch& launch,
                                       ScanOptions options) {
  if (NeedsCode(KindOfPath(path), launch)) return ReadCodeFile(path, launch);
  options.all_kernels = true;
  return ReadFacts({path}, launch, options);
}

absl::StatusOr<Workload> ReadWorkload(const std::string& path, const v1::Launch& launch,
                                      const ScanOptions& options) {
  const PathKind kind = KindOfPath(path);
  if (ChoosesParts(options)) return ReadFacts({path}, launch, options);
  if (kind == PathKind::kFolder) return ReadFolderOrCache(path, launch, options);
  if (launch.grid().empty() != launch.block().empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat(launch.grid().empty() ? "--grid" : "--block",
                     " is missing; give both --grid and --block, or neither"));
  }
  if (!NeedsCode(kind, launch)) return ReadFacts({path}, launch, options);
  ABSL_ASSIGN_OR_RETURN(Workload workload, ReadCodeFile(path, launch));
  if (launch.block().empty()) {
    workload.description.add_notes(
        "no shape was given, so each kernel is judged at its best block size and the smallest "
        "valid grid");
  }
  return workload;
}

}  // namespace launchgate
