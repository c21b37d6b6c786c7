#include "launchgate/workload.h"

#include <algorithm>

#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/check/members.h"
#include "lib/check/triton_launch.h"
#include "lib/policy/plan.h"
#include "lib/policy/shape.h"
#include "lib/workload/binary_file.h"
#include "lib/workload/kernel_list.h"
#include "lib/workload/scan/kernel_table.h"
#include "lib/workload/scan/scanned_files.h"

namespace launchgate {
namespace {

namespace fs = std::filesystem;

bool IsRegularFile(const fs::path& path) {
  std::error_code unreachable;
  return fs::is_regular_file(path, unreachable);
}

// With a shape and no name, a launch means the only kernel that there is.
bool NamesOneKernel(const v1::Launch& launch) {
  return launch.kernel().empty() ? !launch.block().empty() : !IsKernelGlob(launch.kernel());
}

// A Triton cache names its entries by hashes of 52 or 64 characters, of which a few are enough.
std::string EntryLabel(const fs::path& folder, const fs::path& code) {
  constexpr size_t kShortestHash = 32;
  constexpr size_t kHashShown = 12;
  const fs::path relative = code.lexically_relative(folder);
  const std::string entry = relative.parent_path().filename();
  if (entry.size() < kShortestHash) return Printable(relative.native());
  return Printable((relative.parent_path().parent_path() / entry.substr(0, kHashShown)).native());
}

// Scans some paths, and then keeps the code of the parts that will be compiled or launched.
class WorkloadReader {
 public:
  absl::Status Scan(const std::vector<std::string>& paths, const v1::Launch& launch,
                    ScanOptions options, Accepted accepted) {
    ABSL_RETURN_IF_ERROR(ParseOpenLaunch(launch).status());
    options.all_kernels |= IsDemand(launch) || !launch.kernel().empty();
    *(workload_.check = options.check).mutable_launch() = launch;
    ABSL_ASSIGN_OR_RETURN(files_, ScanFiles(paths, options, accepted));
    facts_ = std::move(files_.facts);
    kernel_found_ = KeepKernels(launch.kernel(), &facts_);
    return absl::OkStatus();
  }

  // Whether the first path is a module, or a binary in which the launch names one kernel.
  bool IsOneCodeFile() const {
    if (!files_.named.contains(0)) return false;
    if (facts_.parts(0).kind() != v1::PART_KIND_BINARY) return true;
    // The kernel may be in a library that the binary links.
    for (int i = 1; i < facts_.parts_size() && kernel_found_.ok(); ++i) {
      if (!PartIndex(facts_, i).kernels.empty()) return false;
    }
    return NamesOneKernel(launch()) && !facts_.parts(0).fatbins().empty();
  }

  // Whether the files are entries of a Triton cache on disk, and no binary with GPU code.
  bool IsTritonCache() const {
    const auto is_gpu_binary = [](const v1::Part& part) {
      return part.kind() == v1::PART_KIND_BINARY && !part.fatbins().empty();
    };
    return std::ranges::count(facts_.parts(), v1::PART_KIND_TRITON_KERNEL, &v1::Part::kind) != 0 &&
           std::ranges::none_of(facts_.parts(), is_gpu_binary) &&
           std::ranges::all_of(facts_.launches(), [&](const v1::BatchItem& item) {
             return IsRegularFile(files_.paths[item.module()]);
           });
  }

  // The workload's code only serves AddCompilerFacts.
  absl::StatusOr<Workload> AsFacts() {
    ABSL_RETURN_IF_ERROR(kernel_found_);
    workload_.code_only_adds_facts = true;
    for (const auto& [part, file] : files_.named) {
      const bool is_binary = facts_.parts(part).kind() == v1::PART_KIND_BINARY;
      if ((!is_binary || (!launch().kernel().empty() && NamesOneKernel(launch()))) &&
          HasPtx(part)) {
        ABSL_RETURN_IF_ERROR(KeepCode(part));
      }
    }
    const bool is_cache = IsTritonCache();
    for (const v1::BatchItem& item : facts_.launches()) {
      if (is_cache && (KeepPtxForSpills(item.module()) || HasPtx(item.module()))) {
        ABSL_RETURN_IF_ERROR(KeepCode(item.module()));
      }
    }
    return std::move(workload_);
  }

  // The open launch is asked of the first part. A kernel name that matches nothing is no error
  // here: the verdict rejects the launch, and suggests a name.
  absl::StatusOr<Workload> AsCodeFile() {
    if (!files_.named.contains(0)) return absl::UnimplementedError(facts_.parts(0).error());
    ABSL_RETURN_IF_ERROR(KeepCode(0));
    if (facts_.parts(0).kind() != v1::PART_KIND_BINARY) {
      facts_.mutable_parts(0)->set_kind(v1::PART_KIND_MODULE);
      facts_.mutable_parts(0)->set_digest(workload_.modules[0].digest());
    }
    *facts_.mutable_open_launch() = launch();
    return std::move(workload_);
  }

  absl::StatusOr<Workload> AsTritonCache(const std::string& folder) {
    ABSL_RETURN_IF_ERROR(CheckTritonCache());
    bool old_launcher = false;
    for (v1::BatchItem& item : *facts_.mutable_launches()) {
      ABSL_RETURN_IF_ERROR(KeepCode(item.module()));
      KeepPtxForSpills(item.module());
      facts_.mutable_parts(item.module())->set_digest(workload_.modules[item.module()].digest());
      item.set_label(EntryLabel(folder, files_.paths[item.module()]));
      *item.mutable_launch() = TritonLaunchWith(item.launch(), launch());
      old_launcher |= Volume(ShapeOf(item.launch().cluster())) == kTritonLargeCluster &&
                      !item.launch().non_portable_cluster();
    }
    if (launch().grid().empty()) {
      facts_.add_notes(
          "Triton's metadata has no grid, so each kernel is judged at the smallest valid one; give "
          "--grid for another");
    } else if (IsEmptyGrid(launch())) {
      facts_.add_notes(
          "Triton skips a launch with an empty grid, but still loads the kernel and checks its "
          "threads and memory, so each kernel is judged at the smallest valid grid");
    }
    if (old_launcher) {
      facts_.add_notes(
          "Triton before 3.6 never sets non_portable_cluster; for num_ctas=16, use 3.6 or later");
    }
    return std::move(workload_);
  }

  const v1::Workload& facts() const { return facts_; }

 private:
  const v1::Launch& launch() const { return workload_.check.launch(); }

  absl::Status CheckTritonCache() const {
    ABSL_RETURN_IF_ERROR(kernel_found_);
    const v1::Launch& given = launch();
    if (!given.block().empty() || !given.cluster().empty() || given.dynamic_shared_bytes() != 0 ||
        given.shared_opt_in() || given.has_shared_limit_bytes() || given.non_portable_cluster() ||
        given.cooperative() || given.tensor_memory_columns() != 0) {
      return absl::InvalidArgumentError(
          "a Triton cache's metadata sets the block, cluster, shared memory, tensor memory and "
          "cooperative; leave those flags out");
    }
    // An entry whose metadata is wrong has no launch to ask.
    for (int i = 0; i < facts_.parts_size() && given.kernel().empty(); ++i) {
      const v1::Part& part = facts_.parts(i);
      if (part.kind() == v1::PART_KIND_TRITON_KERNEL && !part.error().empty() &&
          std::ranges::count(facts_.launches(), i, &v1::BatchItem::module) == 0) {
        return absl::InvalidArgumentError(absl::StrCat(part.path(), ": ", part.error()));
      }
    }
    return absl::OkStatus();
  }

  bool HasPtx(uint32_t part) const {
    return std::ranges::count(PartIndex(facts_, part).targets, v1::MODULE_FORMAT_PTX,
                              &ImageKind::format) != 0;
  }

  // Notes the PTX beside a Triton cubin that does not tell its spills. Returns whether it did.
  bool KeepPtxForSpills(uint32_t part) {
    bool lacks_spills = false;
    ForEachImage(facts_.mutable_parts(part), [&](const v1::ImageFacts& image) {
      for (const uint32_t figures : image.kernel_figures()) {
        lacks_spills |= image.format() == v1::MODULE_FORMAT_CUBIN &&
                        !facts_.kernel_figures(figures).has_spill_bytes();
      }
    });
    const fs::path ptx = fs::path(files_.paths[part]).replace_extension(".ptx");
    return lacks_spills && IsRegularFile(ptx) && workload_.ptx_paths.emplace(part, ptx).second;
  }

  absl::Status KeepCode(uint32_t part) {
    workload_.modules.resize(facts_.parts_size(), Module(""));
    const std::string path = files_.paths[part] == "-" ? "/dev/stdin" : files_.paths[part];
    if (facts_.parts(part).kind() == v1::PART_KIND_BINARY) {
      ABSL_ASSIGN_OR_RETURN(Fd fd, OpenToRead(path));
      workload_.binaries[part] =
          std::make_shared<const BinaryFile>(std::move(fd), files_.named[part].fatbin_ranges);
    } else if (files_.named.contains(part) && files_.named[part].piped.has_value()) {
      workload_.modules[part] = *files_.named[part].piped;
    } else {
      ABSL_ASSIGN_OR_RETURN(workload_.modules[part], Module::FromFile(path));
    }
    return absl::OkStatus();
  }

  Workload workload_;
  v1::Workload& facts_ = workload_.description;
  ScannedFiles files_;
  // An error if the launch names a kernel that no part has.
  absl::Status kernel_found_;
};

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
  WorkloadReader reader;
  ABSL_RETURN_IF_ERROR(reader.Scan({path}, launch, {}, Accepted::kOneCodeFile));
  return reader.AsCodeFile();
}

absl::StatusOr<Workload> ReadFacts(const std::vector<std::string>& paths, const v1::Launch& launch,
                                   ScanOptions options) {
  WorkloadReader reader;
  ABSL_RETURN_IF_ERROR(reader.Scan(paths, launch, std::move(options), Accepted::kKnownKinds));
  return reader.AsFacts();
}

absl::StatusOr<Workload> ReadToInspect(const std::string& path, const v1::Launch& launch,
                                       ScanOptions options) {
  options.all_kernels = true;
  WorkloadReader reader;
  ABSL_RETURN_IF_ERROR(reader.Scan({path}, launch, std::move(options), Accepted::kAnyFile));
  return reader.IsOneCodeFile() ? reader.AsCodeFile() : reader.AsFacts();
}

absl::StatusOr<Workload> ReadWorkload(const std::string& path, const v1::Launch& launch,
                                      const ScanOptions& options) {
  WorkloadReader reader;
  ABSL_RETURN_IF_ERROR(reader.Scan({path}, launch, options, Accepted::kAnyFile));
  // The launches of ignored kernels are not asked, so only facts are judged.
  if (!options.check.ignore_kernels().empty()) return reader.AsFacts();
  std::error_code unreadable;
  const bool is_folder = fs::is_directory(path, unreadable);
  if (is_folder && reader.IsTritonCache()) return reader.AsTritonCache(path);
  // With options for parts, a shape may be a demand on every kernel, as it is for a folder.
  const bool judges_parts = ChoosesParts(options.check);
  if (launch.grid().empty() != launch.block().empty() && !is_folder && !judges_parts &&
      reader.facts().launches().empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat(launch.grid().empty() ? "--grid" : "--block",
                     " is missing; give both --grid and --block, or neither"));
  }
  const bool is_demand_on_all = judges_parts && launch.kernel().empty() &&
                                !launch.block().empty() && reader.facts().kernel_names_size() > 1;
  if (!reader.IsOneCodeFile() || is_demand_on_all) return reader.AsFacts();
  ABSL_ASSIGN_OR_RETURN(Workload workload, reader.AsCodeFile());
  if (launch.block().empty()) {
    workload.description.add_notes(
        "no shape was given, so each kernel is judged at its best block size and the smallest "
        "valid grid");
  }
  return workload;
}

bool ChoosesParts(const v1::CheckOptions& options) {
  return !options.ignore().empty() || !options.require().empty() || options.strict();
}

}  // namespace launchgate
