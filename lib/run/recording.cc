// Turns a ledger into the workload that `launchgate run --save` writes.

#include <algorithm>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "lib/base/parallel.h"
#include "lib/base/text.h"
#include "lib/run/ledger.h"
#include "lib/workload/scan/code_image_facts.h"
#include "lib/workload/scan/kernel_table.h"

namespace launchgate {
namespace {

using Basis = TracedKernel::Basis;
using TracedKernels = std::vector<const TracedKernel*>;

constexpr std::string_view kRunTimeName = "(made at run time)";
constexpr std::string_view kUnseenName = "(not seen)";

// Whether the recording needs `kernel`. One that failed to load is left out if the job went on.
bool IsNeeded(const TracedKernel& kernel) {
  return std::ranges::any_of(kernel.launches, [&](const auto& entry) {
    const TracedLaunch& launch = entry.second;
    return launch.error.empty() ||
           (kernel.code != nullptr && (launch.fatal || kernel.basis != Basis::kNothing));
  });
}

void AddLaunches(const TracedKernel& kernel, v1::FatbinFacts* fatbin) {
  if (kernel.facts.name().empty()) return;
  v1::RecordedKernel* recorded = fatbin->add_recorded_kernels();
  recorded->set_name(kernel.facts.name());
  std::set<std::string> added;
  kernel.ForEachLaunch([&](const TracedLaunch& launch) {
    v1::RecordedLaunch entry;
    *entry.mutable_launch() = launch.launch;
    entry.set_driver_error(launch.error);
    entry.set_fatal(launch.fatal);
    if (!launch.launch.grid().empty() && added.insert(entry.SerializeAsString()).second) {
      *recorded->add_launches() = std::move(entry);
    }
  });
}

class RecordingMaker {
 public:
  // Adds the fatbin that holds `kernels`, which must all have the same Code and the same GPU.
  void AddFatbin(const TracedKernels& kernels) {
    const Code& code = *kernels[0]->code;
    const TracedGpu& gpu = *kernels[0]->gpu;
    const std::optional<size_t> chosen = code.Choose(gpu.compute_capability(), gpu.forces_jit);
    v1::FatbinFacts* fatbin = PartOf(code, gpu)->add_fatbins();
    for (size_t i = 0; i < code.kinds().size(); ++i) {
      const TracedImage& image = code.image(i);
      if (!image.error.ok()) {
        AddUnknown(code.source().path(), Printable(image.error.message(), 500));
        continue;
      }
      v1::ImageFacts* facts = fatbin->add_images();
      AddImage(image, kernels, facts);
      if (i == chosen && image.kind.format == v1::MODULE_FORMAT_PTX) AddCompiled(kernels, facts);
    }
    for (const TracedKernel* kernel : kernels) AddLaunches(*kernel, fatbin);
  }

  void AddUnknown(const std::string& path, const std::string& why) {
    if (!unknown_.emplace(path, why).second) return;
    v1::Part* part = workload_.add_parts();
    part->set_path(path);
    part->set_error(why);
  }

  v1::Workload Finish() {
    table_.MoveTo(&workload_);
    return std::move(workload_);
  }

 private:
  v1::Part* PartOf(const Code& code, const TracedGpu& gpu) {
    const v1::Part& host = code.file().part;
    const bool made_at_run_time = code.source().made_at_run_time();
    // A compiler's cache has a file for each kernel, and all of those make one part.
    const bool in_own_file = code.source().is_module_file();
    v1::Part*& part = parts_[{in_own_file ? "" : host.path(), made_at_run_time, &gpu}];
    if (part != nullptr) return part;
    part = &(*workload_.add_parts() = host);
    if (made_at_run_time) {
      part->set_path(std::filesystem::path(in_own_file ? "" : host.path()) / kRunTimeName);
    }
    v1::Recording* recording = part->mutable_recording();
    recording->set_compute_capability(gpu.compute_capability());
    recording->set_sm_count(gpu.device.caps().sm_count());
    recording->set_made_at_run_time(made_at_run_time);
    return part;
  }

  void AddImage(const TracedImage& image, const TracedKernels& kernels, v1::ImageFacts* facts) {
    SetKind(image.kind, facts);
    facts->set_bytes(image.bytes);
    *facts->mutable_module() = image.module;
    v1::ModuleFacts used;
    // If the module failed to load, the kernels that the job wanted are unknown, so keep them all.
    if (std::ranges::any_of(kernels, [](auto* kernel) { return kernel->facts.name().empty(); })) {
      used.mutable_kernels()->Assign(image.kernels.begin(), image.kernels.end());
    } else {
      for (const TracedKernel* kernel : kernels) {
        if (const auto* found = image.Find(kernel->facts.name())) *used.add_kernels() = *found;
      }
    }
    table_.Add(&used, facts);
  }

  // Adds to a PTX `image` the kernels' figures as the job's own driver compiled them.
  void AddCompiled(const TracedKernels& kernels, v1::ImageFacts* image) {
    v1::ImageFacts* compiled = image->add_compiled();
    compiled->set_compiled_for(kernels[0]->gpu->compute_capability());
    *compiled->mutable_module() = image->module();
    v1::ModuleFacts used;
    for (const TracedKernel* kernel : kernels) {
      if (kernel->basis == Basis::kPtx) *used.add_kernels() = kernel->facts;
      if (kernel->module.has_failure()) {
        *compiled->mutable_module()->mutable_failure() = kernel->module.failure();
      }
    }
    table_.Add(&used, compiled);
  }

  v1::Workload workload_;
  KernelTable table_;
  std::map<std::tuple<std::string, bool, const TracedGpu*>, v1::Part*> parts_;
  std::set<std::pair<std::string, std::string>> unknown_;
};

}  // namespace

absl::StatusOr<v1::Workload> MakeRecording(const Ledger& ledger) {
  // The kernels, grouped by code and GPU, in the order of first use.
  std::vector<TracedKernels> groups;
  std::map<std::pair<const Code*, const TracedGpu*>, size_t> positions;
  std::set<const Code*> codes;
  size_t unseen = 0;
  for (const std::shared_ptr<TracedKernel>& kernel : ledger.kernels()) {
    if (!IsNeeded(*kernel)) continue;
    if (kernel->code == nullptr || kernel->gpu == nullptr || kernel->basis == Basis::kDriver ||
        kernel->code->kinds().empty()) {
      ++unseen;
      continue;
    }
    const auto [entry, is_new] =
        positions.try_emplace({kernel->code.get(), kernel->gpu}, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(kernel.get());
    codes.insert(kernel->code.get());
  }
  if (groups.empty() && unseen == 0) return absl::NotFoundError("no kernel of the job was seen");

  const std::vector<const Code*> to_read(codes.begin(), codes.end());
  ParallelFor(to_read.size(), UsableCpus(), [&](size_t i) { to_read[i]->ReadAllImages(); });
  RecordingMaker maker;
  for (const TracedKernels& kernels : groups) maker.AddFatbin(kernels);
  const std::string unseen_path(kUnseenName);
  if (unseen != 0) {
    maker.AddUnknown(unseen_path,
                     absl::StrCat("the code of ", Counted(unseen, "kernel"), " was not seen"));
  }
  for (const std::string& gap : ledger.gaps()) maker.AddUnknown(unseen_path, gap);
  return maker.Finish();
}

}  // namespace launchgate
