#include "lib/run/ledger.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/check/compilers.h"
#include "lib/module/ptx.h"

namespace launchgate {
namespace {

using trace::Event;

constexpr size_t kMostKernels = 20'000;
constexpr size_t kMostLaunches = 50'000;
constexpr size_t kMostFindings = 200;
constexpr size_t kMostJitSources = 1000;
constexpr size_t kMostCompilers = 16;
// Shorter JIT work of NVIDIA's libraries is not reported: cuDNN and cuFFT do some in every job.
constexpr double kNoticeableSeconds = 0.1;
// How many failing shapes are explained for each kernel and cause, and for how many such pairs.
constexpr int kShapesOfCause = 3;
constexpr size_t kMostCauses = 20;

v1::CallKind KindOf(Event event) {
  switch (event) {
    case Event::kInit:
      return v1::CALL_KIND_INIT;
    case Event::kSetAttribute:
      return v1::CALL_KIND_ATTRIBUTE;
    case Event::kLaunch:
      return v1::CALL_KIND_LAUNCH;
    case Event::kAddNode:
    case Event::kChangeNode:
      return v1::CALL_KIND_GRAPH_NODE;
    case Event::kInstantiate:
      return v1::CALL_KIND_GRAPH_INSTANTIATION;
    case Event::kContext:
      return v1::CALL_KIND_CONTEXT;
    case Event::kLink:
      return v1::CALL_KIND_LINK;
    case Event::kOutOfMemory:
      return v1::CALL_KIND_MEMORY;
    case Event::kFault:
      return v1::CALL_KIND_FAULT;
    default:
      return v1::CALL_KIND_LOAD;
  }
}

template <size_t kSize>
std::string TextOf(const std::array<char, kSize>& text) {
  return Printable(UpToNul({text.data(), kSize}));
}

TracedLaunch TracedLaunchOf(const Call& call) {
  const trace::Record& record = call.record;
  TracedLaunch launch{KindOf(record.event), TextOf(record.call), LaunchOfCall(call),
                      TextOf(record.error), call.pid};
  if (record.result != CUDA_SUCCESS && launch.error.empty()) {
    launch.error = absl::StrCat("error ", record.result);
  }
  return launch;
}

// Returns a key that is equal for the calls of one kernel that count as repeats of each other.
std::string KeyOf(const Call& call, const TracedLaunch& launch) {
  return absl::StrCat(launch.kind, launch.error, " ", launch.launch.SerializeAsString(),
                      call.diagnosis != nullptr ? call.diagnosis->SerializeAsString() : "");
}

void KeepIfLargest(const trace::Shape& shape, TracedLaunch launch, TracedKernel* kernel) {
  const auto kept = std::make_shared<const TracedLaunch>(std::move(launch));
  trace::RaiseMeasures(shape, &kernel->largest_measures,
                       [&](size_t measure) { kernel->largest[measure] = kept; });
}

}  // namespace

const TracedGpu* Ledger::AddGpu(TracedGpu gpu) {
  gpu.device.mutable_caps()->clear_uuid();
  const auto found = std::ranges::find_if(gpus_, [&](const TracedGpu& known) {
    return known.forces_jit == gpu.forces_jit &&
           known.device.SerializeAsString() == gpu.device.SerializeAsString();
  });
  return found != gpus_.end() ? &*found : &gpus_.emplace_back(std::move(gpu));
}

std::shared_ptr<TracedKernel> Ledger::FindKernel(const std::shared_ptr<Code>& code,
                                                 const TracedGpu* gpu, const std::string& name) {
  if (const auto found = kernels_.find({code.get(), gpu, name}); found != kernels_.end()) {
    return found->second;
  }
  auto kernel = std::make_shared<TracedKernel>(code, gpu, name);
  if (kernels_.size() == kMostKernels) {
    AddGap(absl::StrCat("only the first ", kMostKernels, " kernels were kept"));
    return kernel;
  }
  kernel->is_kept = true;
  kernels_[{code.get(), gpu, name}] = kernel_list_.emplace_back(kernel);
  return kernel;
}

bool Ledger::ShouldExplain(const v1::TracedCall& call) {
  // Allocators run out of memory, free what they have cached, and try again.
  if (call.kind() == v1::CALL_KIND_INIT || call.kind() == v1::CALL_KIND_MEMORY) return false;
  std::string cause = absl::StrCat(call.launch().kernel(), " ", call.source().path(), " ",
                                   call.kind(), call.driver_error());
  for (const v1::Violation& violation : call.verdict().violations()) {
    absl::StrAppend(&cause, " ", violation.code());
  }
  const bool is_fault = call.kind() == v1::CALL_KIND_FAULT;
  return (explained_.contains(cause) || explained_.size() < kMostCauses * (is_fault ? 2 : 1)) &&
         ++explained_[cause] <= kShapesOfCause;
}

Ledger::Finding* Ledger::Judge(const Call& call, const TracedLaunch& launch, const std::string& key,
                               bool is_new) {
  const TracedKernel& kernel = *call.kernel;
  const std::string finding_key = absl::StrCat(
      absl::Hex(kernel.code.get()), " ", absl::Hex(kernel.gpu), kernel.facts.name(), " ", key);
  if (const auto found = findings_by_key_.find(finding_key); found != findings_by_key_.end()) {
    return found->second;
  }
  if (!is_new && !launch.fatal) return nullptr;
  Audit audit = auditor_.Judge(call, launch.launch);
  if (is_new && !launch.launch.grid().empty() && launch.kind != v1::CALL_KIND_FAULT) {
    ++totals_.agreements[static_cast<size_t>(audit.agreement)];
  }
  const bool disagrees = audit.agreement == Agreement::kDisagrees;
  if (launch.error.empty() && !disagrees) return nullptr;
  Finding finding{kernel.Describe(launch)};
  *finding.call.mutable_verdict() = std::move(audit.verdict);
  if (call.diagnosis != nullptr && finding.call.verdict().decision() == v1::DECISION_UNKNOWN) {
    *finding.call.mutable_diagnosis() = *call.diagnosis;
  }
  if (disagrees) *finding.call.mutable_evidence() = EvidenceOf(kernel);
  finding.is_explained = !launch.error.empty() && ShouldExplain(finding.call);
  // A flood of failures must leave room for disagreements.
  const size_t room = disagrees ? 2 * kMostFindings : kMostFindings;
  if (findings_.size() >= room && !finding.is_explained && !launch.fatal) return nullptr;
  if (finding.is_explained) listeners_.explain(finding.call);
  listeners_.log(finding.call);
  return findings_by_key_[finding_key] = &findings_.emplace_back(std::move(finding));
}

Ledger::Counts Ledger::CountsOfKernel(const Call& call) {
  const trace::Record& record = call.record;
  Counts counts;
  if (record.event == Event::kLaunch) counts.push_back(&totals_.launches);
  if (record.event == Event::kAddNode) counts.push_back(&totals_.graph_nodes);
  if (record.result != CUDA_SUCCESS) {
    counts.push_back(&totals_.failed_calls);
  } else if (call.kernel->is_kept && record.event != Event::kChangeNode) {
    counts.push_back(&call.kernel->launch_count);
  }
  return counts;
}

Ledger::Counts Ledger::Add(const Call& call) {
  TracedKernel& kernel = *call.kernel;
  TracedLaunch launch = TracedLaunchOf(call);
  const std::string key = KeyOf(call, launch);
  const bool is_new = !kernel.launches.contains(key);
  Counts counts = CountsOfKernel(call);
  if (Finding* finding = Judge(call, launch, key, is_new)) counts.push_back(&finding->count);
  if (!kernel.is_kept) return counts;
  const bool has_room =
      kernel.launches.empty() ||
      (kernel.launches.size() < trace::kShapesOfKernel && kept_launches_ < kMostLaunches);
  if (!is_new || has_room) {
    kept_launches_ += is_new;
    counts.push_back(&kernel.launches.try_emplace(key, std::move(launch)).first->second.count);
  } else if (launch.error.empty()) {
    KeepIfLargest(call.record.shape, std::move(launch), &kernel);
  }
  return counts;
}

void Ledger::MarkFatal(const Call& call) {
  TracedLaunch launch = TracedLaunchOf(call);
  launch.fatal = true;
  const std::string key = KeyOf(call, launch);
  Finding* finding = Judge(call, launch, key, /*is_new=*/false);
  finding->call.set_fatal(true);
  // A recording is to reject only for the job's code and shapes.
  if (!finding->call.has_diagnosis()) {
    call.kernel->launches.try_emplace(key, launch).first->second.fatal = true;
  }
  if (launch.kind != v1::CALL_KIND_INIT && !std::exchange(finding->is_explained, true)) {
    listeners_.explain(finding->call);
  }
}

void Ledger::AddLoadedFiles(const std::set<std::string>& files) {
  for (const std::string& path : files) {
    if (compilers_.size() < kMostCompilers &&
        CompilerKindOfName(std::filesystem::path(path).filename().native()) !=
            CompilerKind::kNone) {
      compilers_.insert(path);
    }
  }
}

void Ledger::AddJit(const v1::CodeSource& source, uint64_t new_ptx_bytes, uint64_t nanoseconds) {
  const std::pair key(source.path(), source.made_at_run_time());
  const bool has_room = jit_.contains(key) || jit_.size() < kMostJitSources;
  v1::JitWork& work = jit_[has_room ? key : decltype(key)()];
  if (has_room) *work.mutable_source() = source;
  work.set_modules(work.modules() + (new_ptx_bytes != 0));
  work.set_ptx_bytes(work.ptx_bytes() + new_ptx_bytes);
  work.set_seconds(work.seconds() + static_cast<double>(nanoseconds) / 1e9);
}

void Ledger::WriteTo(v1::RunReport* report) const {
  const auto count = [&](Agreement kind) { return totals_.agreements[static_cast<size_t>(kind)]; };
  report->set_processes(totals_.processes);
  report->set_loads(totals_.loads);
  report->set_launches(totals_.launches);
  report->set_graph_nodes(totals_.graph_nodes);
  report->set_graph_launches(totals_.graph_launches);
  report->set_failed_calls(totals_.failed_calls);
  report->set_launches_not_compared(totals_.not_compared);
  report->set_agreed(count(Agreement::kAgrees));
  report->set_disagreed(count(Agreement::kDisagrees));
  report->set_unknown(count(Agreement::kUnknown));
  report->mutable_gaps()->Assign(gaps_.begin(), gaps_.end());
  for (const Finding& finding : findings_) {
    v1::TracedCall call = finding.call;
    call.set_count(std::max<uint64_t>(finding.count, 1));
    if (call.has_evidence()) *report->add_disagreements() = call;
    if (!call.driver_error().empty()) *report->add_failures() = std::move(call);
  }
  report->mutable_static_runtimes()->Assign(static_runtimes_.begin(), static_runtimes_.end());
  for (const auto& [source, work] : jit_) {
    if (!work.source().nvidia() || work.seconds() >= kNoticeableSeconds) *report->add_jit() = work;
  }
  std::ranges::stable_sort(*report->mutable_jit(), std::greater(), &v1::JitWork::seconds);
}

}  // namespace launchgate
