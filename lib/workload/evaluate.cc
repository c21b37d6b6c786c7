#include "launchgate/evaluate.h"

#include <algorithm>
#include <map>
#include <set>

#include "lib/base/status.h"
#include "lib/check/host_code.h"
#include "lib/check/roles.h"
#include "lib/check/validate.h"
#include "lib/policy/kernel_names.h"
#include "lib/policy/plan.h"
#include "lib/workload/evaluate_facts.h"
#include "lib/workload/kernel_list.h"
#include "lib/workload/kernel_location.h"

namespace launchgate {
namespace {

// A batch's verdicts are held in memory this many at a time.
constexpr size_t kVerdictsAtOnce = 8192;

absl::Status DevicesChanged() {
  return absl::AbortedError("the daemon's devices changed meanwhile; run it again");
}

bool MayRestOnFreeMemory(const v1::Verdict& verdict) {
  return verdict.basis().source() == v1::SOURCE_LIVE && verdict.decision() != v1::DECISION_ADMIT &&
         verdict.residency().required_bytes() != 0;
}

// A module of a part, and the devices to ask about it.
struct Target {
  // More than one only where a binary has different kernels of one name.
  std::vector<Module> modules;
  // The devices, as a request names them.
  std::string devices;
  size_t first_device = 0;
  size_t device_count = 1;
  // Set where the module is a fatbin of a binary.
  std::optional<KernelLocation> location;
};

// Asks a backend about the launches of the code that is at hand, and builds one report.
class Evaluator {
 public:
  using PartMethod = absl::Status (Evaluator::*)(uint32_t part);

  Evaluator(const Backend& backend, const DeviceSelection& selection, const Workload& workload,
            const EvaluateOptions& options)
      : backend_(backend),
        selection_(selection),
        workload_(workload),
        options_(options),
        open_launch_(workload.description.open_launch()) {}

  // Calls `method` for each part if there is an open launch, and returns the finished report.
  absl::StatusOr<v1::Report> Finish(PartMethod method) {
    const v1::Workload& description = workload_.description;
    for (int part = 0; description.has_open_launch() && part < description.parts_size(); ++part) {
      // The libraries that a binary links have only facts.
      if (workload_.FindBinary(part) == nullptr && description.parts(part).digest().empty())
        continue;
      ABSL_RETURN_IF_ERROR((this->*method)(part));
    }
    const v1::DecisionCounts& counts = report_.counts();
    if (counts.admitted() + counts.rejected() + counts.unknown() == 0) {
      return absl::InvalidArgumentError("the job has no launch");
    }
    report_.set_decision(counts.unknown() != 0 ? v1::DECISION_UNKNOWN : v1::DECISION_ADMIT);
    if (counts.rejected() != 0) report_.set_decision(v1::DECISION_REJECT);
    return std::move(report_);
  }

  absl::Status AdmitListedLaunches() {
    // A long batch is copied only if spills have to be filled in.
    BatchItems completed;
    if (!workload_.ptx_paths.empty()) {
      completed = workload_.description.launches();
      ABSL_RETURN_IF_ERROR(FillInSpills(backend_, selection_, workload_, &completed));
    }
    const BatchItems& items = completed.empty() ? workload_.description.launches() : completed;
    const auto add_part = [&](ItemRange range, const v1::AdmitBatchResponse& response) {
      int next = 0;
      v1::LaunchResult result;
      for (int i = range.first; i < range.first + range.count; ++i) {
        result.set_part(items[i].module());
        result.set_label(items[i].label());
        *result.mutable_launch() = items[i].launch();
        for (size_t device = 0; device < DeviceCountOf(items[i]); ++device) {
          if (next == response.verdicts_size()) return DevicesChanged();
          result.set_device(device);
          *result.mutable_verdict() = response.verdicts(next++);
          AddLaunch(result);
        }
      }
      return next == response.verdicts_size() ? absl::OkStatus() : DevicesChanged();
    };
    const size_t most_items = kVerdictsAtOnce / std::max<size_t>(selection_.node_device_count, 1);
    return backend_.AdmitInParts(workload_.modules, items, BatchSettings(selection_.name),
                                 most_items, add_part);
  }

  absl::Status AdmitPart(uint32_t part) {
    const bool is_binary = workload_.FindBinary(part) != nullptr;
    ABSL_ASSIGN_OR_RETURN(const std::vector<Target> targets, TargetsOf(part));
    std::map<std::string, std::string> titles = {{open_launch_.kernel(), ""}};
    if (!is_binary && MeansEveryKernel(open_launch_, selection_)) {
      ABSL_ASSIGN_OR_RETURN(titles, KernelTitles(targets.front()));
    }
    v1::Launch launch = open_launch_;
    const bool is_open = launch.grid().empty() || launch.block().empty();
    v1::LaunchResult result;
    result.set_part(part);
    for (const auto& [kernel, title] : titles) {
      launch.set_kernel(kernel);
      result.set_kernel_title(title);
      for (const Target& target : targets) {
        ABSL_ASSIGN_OR_RETURN(v1::PlanResponse response,
                              Ask(is_open ? &Evaluator::Plan : &Evaluator::Admit, target, launch));
        for (int i = 0; i < response.plans_size(); ++i) {
          result.set_device(target.first_device + i);
          result.mutable_launch()->Swap(response.mutable_plans(i)->mutable_launch());
          result.mutable_verdict()->Swap(response.mutable_plans(i)->mutable_verdict());
          if (is_binary) CheckHostCode(part, result.device(), result.mutable_verdict());
          AddLaunch(result);
        }
      }
    }
    return absl::OkStatus();
  }

  absl::Status InspectPart(uint32_t part) {
    const std::string& kernel = open_launch_.kernel();
    ABSL_ASSIGN_OR_RETURN(const std::vector<Target> targets, TargetsOf(part));
    v1::InspectRequest request;
    if (!IsKernelGlob(kernel)) request.set_kernel(kernel);
    request.set_driver_cuda_version(open_launch_.driver_cuda_version());
    for (const Target& target : targets) {
      request.set_device(target.devices);
      std::set<std::string> listed;
      for (const Module& module : target.modules) {
        ABSL_ASSIGN_OR_RETURN(v1::InspectResponse response, backend_.Inspect(module, request));
        for (v1::Inspection& inspection : *response.mutable_inspections()) {
          if (target.location.has_value()) {
            // PTX of one kernel in several fatbins shows only now whether its figures differ.
            const Kernels& found = inspection.module().kernels();
            if (!found.empty() && !listed.insert(found[0].SerializeAsString()).second) continue;
            CheckHostCode(part, target.first_device, inspection.mutable_verdict());
          }
          AddInspection(part, std::move(inspection));
        }
      }
    }
    return absl::OkStatus();
  }

  absl::Status PlanPart(uint32_t part) {
    ABSL_ASSIGN_OR_RETURN(const std::vector<Target> targets, TargetsOf(part));
    for (const Target& target : targets) {
      ABSL_ASSIGN_OR_RETURN(v1::PlanResponse response, Ask(&Evaluator::Plan, target, open_launch_));
      for (v1::Plan& plan : *response.mutable_plans()) {
        Count(plan.verdict().decision());
        *report_.add_plans() = std::move(plan);
      }
    }
    // A binary's plans were asked for one device at a time.
    if (targets.size() > 1) SetCommonBlockSize(report_.mutable_plans());
    return absl::OkStatus();
  }

 private:
  void Count(v1::Decision decision) { CountDecision(decision, report_.mutable_counts()); }

  void CheckHostCode(uint32_t part, size_t device, v1::Verdict* verdict) const {
    AddHostGap(workload_.description.parts(part), workload_.check, selection_.devices[device],
               verdict);
  }

  void AddInspection(uint32_t part, v1::Inspection inspection) {
    const std::string& kernel = open_launch_.kernel();
    if (IsKernelGlob(kernel) && inspection.has_module()) {
      v1::ModuleFacts* module = inspection.mutable_module();
      for (Kernels* kernels :
           {module->mutable_kernels(), module->mutable_kernels_in_other_images()}) {
        google::protobuf::erase_if(
            *kernels, [&](const v1::KernelFacts& each) { return !MatchesKernel(kernel, each); });
      }
    }
    const v1::Decision loads = inspection.verdict().decision();
    v1::InspectionResult* result = report_.add_inspections();
    result->set_part(part);
    result->set_kernel_missing(!kernel.empty() && loads == v1::DECISION_ADMIT &&
                               inspection.module().kernels().empty());
    *result->mutable_inspection() = std::move(inspection);
    Count(result->kernel_missing() ? v1::DECISION_REJECT : loads);
  }

  void AddLaunch(const v1::LaunchResult& result) {
    Count(result.verdict().decision());
    if (options_.on_launch) return options_.on_launch(result);
    *report_.add_launches() = result;
  }

  size_t DeviceCountOf(const v1::BatchItem& item) const {
    if (item.device().empty()) return selection_.devices.size();
    return item.device() == kAllDevices ? selection_.node_device_count : 1;
  }

  v1::AdmitBatchRequest BatchSettings(std::string_view devices) const {
    v1::AdmitBatchRequest settings;
    settings.set_device(devices);
    settings.set_assume_idle(options_.assume_idle);
    return settings;
  }

  // A module is one target for all devices. In a binary, each device has its own fatbin.
  absl::StatusOr<std::vector<Target>> TargetsOf(uint32_t part) const {
    std::vector<Target> targets;
    if (workload_.FindBinary(part) == nullptr) {
      targets.push_back({{workload_.modules[part]}, selection_.name, 0, selection_.devices.size()});
      return targets;
    }
    ABSL_ASSIGN_OR_RETURN(const std::vector<KernelLocation> locations,
                          LocateKernel(workload_, part, open_launch_.kernel(), selection_.devices));
    for (size_t i = 0; i < locations.size(); ++i) {
      targets.push_back(
          {locations[i].modules, RequestName(selection_.devices[i]), i, 1, locations[i]});
    }
    return targets;
  }

  // The titles of the kernels in every device's image, by entry name. A module that shows no kernel
  // is asked for the open launch's name, so that a verdict still reports the module's fault.
  absl::StatusOr<std::map<std::string, std::string>> KernelTitles(const Target& target) const {
    v1::InspectRequest request;
    request.set_device(target.devices);
    ABSL_ASSIGN_OR_RETURN(const v1::InspectResponse response,
                          backend_.Inspect(target.modules.front(), request));
    const std::string& glob = open_launch_.kernel();
    std::map<std::string, std::string> titles;
    for (const v1::Inspection& inspection : response.inspections()) {
      for (const v1::KernelFacts& kernel : inspection.module().kernels()) {
        if (glob.empty() || MatchesKernel(glob, kernel))
          titles.emplace(kernel.name(), ShortName(kernel));
      }
    }
    if (titles.empty()) titles.emplace(glob, "");
    return titles;
  }

  absl::StatusOr<v1::PlanResponse> Plan(const Module& module, const std::string& devices,
                                        const v1::Launch& launch) const {
    ABSL_ASSIGN_OR_RETURN(v1::PlanResponse response, backend_.Plan(module, launch, devices));
    if (!options_.assume_idle) return response;
    // A plan is judged by the memory that is free now, so its launch is asked again for an idle
    // GPU. Devices of one kind plan the same launch, which is asked only once.
    std::map<std::string, v1::PlanResponse> idle_by_launch;
    for (int i = 0; i < response.plans_size(); ++i) {
      v1::Plan& plan = *response.mutable_plans(i);
      if (plan.launch().block().empty() || !MayRestOnFreeMemory(plan.verdict())) continue;
      v1::PlanResponse& idle = idle_by_launch[plan.launch().SerializeAsString()];
      if (idle.plans().empty()) {
        ABSL_ASSIGN_OR_RETURN(idle, Admit(module, devices, plan.launch()));
      }
      if (idle.plans_size() != response.plans_size()) return DevicesChanged();
      *plan.mutable_verdict() = idle.plans(i).verdict();
    }
    return response;
  }

  // Returns each verdict within a plan, so that Ask can treat Admit and Plan alike.
  absl::StatusOr<v1::PlanResponse> Admit(const Module& module, const std::string& devices,
                                         const v1::Launch& launch) const {
    v1::PlanResponse plans;
    const auto add = [&](auto& response) {
      for (v1::Verdict& verdict : *response.mutable_verdicts()) {
        v1::Plan* plan = plans.add_plans();
        *plan->mutable_launch() = launch;
        *plan->mutable_verdict() = std::move(verdict);
      }
    };
    if (options_.assume_idle) {
      // Only a batch request has assume_idle.
      BatchItems one;
      *one.Add()->mutable_launch() = launch;
      ABSL_RETURN_IF_ERROR(backend_.AdmitInParts({&module, 1}, one, BatchSettings(devices), 1,
                                                 [&](ItemRange, v1::AdmitBatchResponse& response) {
                                                   add(response);
                                                   return absl::OkStatus();
                                                 }));
    } else {
      ABSL_ASSIGN_OR_RETURN(v1::AdmitResponse response, backend_.Admit(module, launch, devices));
      add(response);
    }
    return plans;
  }

  // Gives the worst answer for a binary's kernels of one name, since link order must not decide.
  absl::StatusOr<v1::PlanResponse> Ask(decltype(&Evaluator::Plan) method, const Target& target,
                                       const v1::Launch& launch) const {
    const auto severity = [](const v1::PlanResponse& response) {
      return Severity(response.plans(0).verdict().decision());
    };
    v1::PlanResponse worst;
    std::set<std::string> envelopes;
    for (const Module& module : target.modules) {
      ABSL_ASSIGN_OR_RETURN(v1::PlanResponse response,
                            (this->*method)(module, target.devices, launch));
      if (std::cmp_not_equal(response.plans_size(), target.device_count)) return DevicesChanged();
      envelopes.insert(response.plans(0).verdict().envelope().SerializeAsString());
      if (worst.plans().empty() || severity(response) > severity(worst))
        worst = std::move(response);
    }
    if (!target.location.has_value()) return worst;
    v1::Verdict* verdict = worst.mutable_plans(0)->mutable_verdict();
    target.location->ExtendToBinary(verdict);
    if (envelopes.size() > 1) {
      verdict->add_warnings()->set_message(absl::StrCat(
          envelopes.size(), " kernels in the file have this name and differ; each was ",
          "judged, and this is the worst verdict"));
    }
    return worst;
  }

  const Backend& backend_;
  const DeviceSelection& selection_;
  const Workload& workload_;
  const EvaluateOptions& options_;
  const v1::Launch& open_launch_;
  v1::Report report_;
};

}  // namespace

absl::StatusOr<v1::Report> Evaluate(const Backend& backend, const DeviceSelection& devices,
                                    const Workload& workload, const EvaluateOptions& options) {
  if (workload.holds_only_facts()) {
    return EvaluateFacts(&backend, &backend, devices, workload, options);
  }
  // A batch has no facts, and its results are handed over as they come.
  const bool has_facts = std::ranges::all_of(workload.description.parts(), HasFacts);
  const EvaluateOptions keeping{.assume_idle = options.assume_idle};
  Evaluator evaluator(backend, devices, workload, has_facts ? keeping : options);
  ABSL_RETURN_IF_ERROR(evaluator.AdmitListedLaunches());
  ABSL_ASSIGN_OR_RETURN(v1::Report report, evaluator.Finish(&Evaluator::AdmitPart));
  if (!has_facts) return report;
  ABSL_RETURN_IF_ERROR(DecideWithLaunches(devices, workload, options, &report));
  if (options.on_launch) {
    std::ranges::for_each(report.launches(), options.on_launch);
    report.clear_launches();
  }
  return report;
}

absl::StatusOr<v1::Report> InspectWorkload(const Backend& backend, const DeviceSelection& devices,
                                           const Workload& workload,
                                           const EvaluateOptions& options) {
  if (workload.holds_only_facts()) return InspectFacts(&backend, devices, workload, options);
  return Evaluator(backend, devices, workload, options).Finish(&Evaluator::InspectPart);
}

absl::StatusOr<v1::Report> ListWorkload(const Workload& workload) {
  return InspectFacts(nullptr, {}, workload, {});
}

absl::StatusOr<v1::Report> PlanWorkload(const Backend& backend, const DeviceSelection& devices,
                                        const Workload& workload, const EvaluateOptions& options) {
  return Evaluator(backend, devices, workload, options).Finish(&Evaluator::PlanPart);
}

bool MeansEveryKernel(const v1::Launch& launch, const DeviceSelection& devices) {
  if (IsKernelGlob(launch.kernel())) return true;
  return launch.kernel().empty() && (launch.block().empty() || devices.name == kAllDevices);
}

v1::Decision DecisionWhenIdle(const v1::Verdict& verdict) {
  const bool only_now = !verdict.violations().empty() &&
                        std::ranges::all_of(verdict.violations(), [](const v1::Violation& broken) {
                          return broken.scope() == v1::SCOPE_NOW;
                        });
  return only_now ? v1::DECISION_ADMIT : verdict.decision();
}

void CountDecision(v1::Decision decision, v1::DecisionCounts* counts, uint64_t times) {
  if (decision == v1::DECISION_ADMIT) {
    counts->set_admitted(counts->admitted() + times);
  } else if (decision == v1::DECISION_REJECT) {
    counts->set_rejected(counts->rejected() + times);
  } else {
    counts->set_unknown(counts->unknown() + times);
  }
}

}  // namespace launchgate
