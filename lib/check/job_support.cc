#include "lib/check/job_support.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "lib/base/capability.h"
#include "lib/base/processor.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/check/check.h"
#include "lib/check/coverage.h"
#include "lib/check/platforms.h"
#include "lib/check/roles.h"
#include "lib/check/start_drivers.h"
#include "lib/device/profiles.h"

namespace launchgate {
namespace {

// What the code alone does on one GPU, and the CUDA release that the code needs there.
struct CodeSupport {
  v1::Decision decision = v1::DECISION_REJECT;
  int cuda = 0;
};

std::vector<v1::Device> KnownGpus() {
  std::vector<v1::Device> gpus = ArchitectureProfiles();
  std::ranges::copy(BuiltInProfiles(), std::back_inserter(gpus));
  return gpus;
}

// A workload whose container images start on any node, and load the node's libcuda.
v1::Workload WithoutStartUp(v1::Workload workload) {
  for (v1::ContainerImage& image : *workload.mutable_container_images()) {
    image.clear_environment();
    image.clear_libcudas();
  }
  return workload;
}

// In step with `gpus`. A model is judged apart only where its capability leaves the answer open.
absl::StatusOr<std::vector<CodeSupport>> JudgeCode(const v1::Workload& code,
                                                   v1::CheckOptions options,
                                                   std::span<const v1::Device> gpus) {
  options.clear_environment();
  options.clear_runtime();
  ABSL_ASSIGN_OR_RETURN(const Coverage coverage, FindCoverage(code, options));
  std::vector<CodeSupport> found;
  for (const v1::Device& gpu : gpus) {
    const v1::ArchitectureSupport& row =
        *std::ranges::find(coverage.architectures, CapabilityOf(gpu.caps()),
                           &v1::ArchitectureSupport::compute_capability);
    found.push_back({row.decision(), ParseVersion(row.oldest_driver().cuda_version())});
    if (row.decision() != v1::DECISION_UNKNOWN || row.support() < v1::SUPPORT_JIT ||
        IsAnyGpu(gpu.caps())) {
      continue;
    }
    ABSL_ASSIGN_OR_RETURN(const v1::CheckWorkloadResponse own,
                          CheckFacts(code, options, {&gpu, 1}));
    found.back().decision = own.decision();
  }
  return found;
}

// Whether a container image starts on one driver branch, with a libcuda that is new enough.
v1::Decision StartsOnBranch(const StartRules& rules, const v1::CudaDeviceCaps& caps,
                            const DriverBranch& branch, int code_cuda) {
  const NodeDriver driver = NodeDriver::OfBranch(branch);
  bool all_work = true;
  bool any_may_work = false;
  for (const GpuBrand& brand : PossibleBrands(caps)) {
    for (const StartScenario& start : rules.On({driver, CapabilityOf(caps), brand})) {
      const v1::Libcuda* own = start.choice.libcuda;
      const bool new_enough = (own != nullptr ? CudaOf(*own) : branch.cuda) >= code_cuda;
      all_work &= new_enough && !start.may_fail();
      any_may_work |= new_enough && !start.surely_fails();
    }
  }
  if (all_work) return v1::DECISION_ADMIT;
  return any_may_work ? v1::DECISION_UNKNOWN : v1::DECISION_REJECT;
}

// `rows` are those of the options' processor.
absl::Status FillRows(const v1::Workload& workload, const v1::Workload& code,
                      const v1::CheckOptions& options, std::span<JobSupport::Row> rows) {
  const std::vector<v1::Device> gpus = KnownGpus();
  ABSL_ASSIGN_OR_RETURN(const std::vector<CodeSupport> of_code, JudgeCode(code, options, gpus));
  std::vector<StartRules> images;
  const HostPlatform platform(workload, options.processor());
  for (const uint32_t image : platform.images()) {
    images.emplace_back(workload.container_images(static_cast<int>(image)), options);
  }
  // The job's own libcuda has then been judged, and the node's does not count.
  const bool brings_libcuda = !options.launch().driver_cuda_version().empty();
  for (size_t i = 0; i < gpus.size(); ++i) {
    for (const DriverBranch& branch : BranchesFor(rows[i].compute_capability)) {
      const bool too_old = images.empty() && !brings_libcuda && branch.cuda < of_code[i].cuda;
      v1::Decision decision = too_old ? v1::DECISION_REJECT : of_code[i].decision;
      for (const StartRules& image : images) {
        if (decision == v1::DECISION_REJECT) break;
        decision = Worse(decision, StartsOnBranch(image, gpus[i].caps(), branch, of_code[i].cuda));
      }
      rows[i].decisions[branch.cuda] = decision;
    }
  }
  return absl::OkStatus();
}

}  // namespace

JobSupport JobSupport::Nowhere() {
  JobSupport support;
  const std::vector<v1::Device> gpus = KnownGpus();
  for (const std::string_view processor : kGpuHostProcessors) {
    for (const v1::Device& gpu : gpus) {
      Row& row = support.rows.emplace_back(Row{std::string(processor), CapabilityOf(gpu.caps()),
                                               IsAnyGpu(gpu.caps()) ? "" : gpu.caps().name()});
      for (const DriverBranch& branch : BranchesFor(row.compute_capability)) {
        row.decisions[branch.cuda] = v1::DECISION_REJECT;
      }
    }
  }
  return support;
}

JobSupport JobSupport::OfArchitectures(const std::vector<v1::ArchitectureSupport>& architectures) {
  JobSupport support = Nowhere();
  for (Row& row : support.rows) {
    const auto found = std::ranges::find(architectures, row.compute_capability,
                                         &v1::ArchitectureSupport::compute_capability);
    if (found == architectures.end()) continue;
    for (auto& [cuda, decision] : row.decisions) {
      if (cuda >= ParseVersion(found->oldest_driver().cuda_version())) decision = found->decision();
    }
  }
  return support;
}

void JobSupport::Intersect(const JobSupport& other) {
  for (size_t i = 0; i < rows.size(); ++i) {
    for (auto& [cuda, decision] : rows[i].decisions) {
      decision = Worse(decision, other.rows[i].decisions.at(cuda));
    }
  }
}

std::vector<std::string> ProcessorsOfJob(const v1::Workload& workload,
                                         const v1::CheckOptions& options) {
  std::set<std::string> processors;
  for (const v1::ContainerImage& image : workload.container_images()) {
    processors.insert(image.processor());
  }
  processors.erase("");
  // A container image may hold a stray binary for another processor.
  const bool of_images = !processors.empty();
  for (const v1::Part& part : workload.parts()) {
    if (!of_images && !IsIgnored(options, part.path())) processors.insert(part.processor());
  }
  processors.erase("");
  if (!options.processor().empty() && !processors.empty()) return {options.processor()};
  return {processors.begin(), processors.end()};
}

absl::StatusOr<JobSupport> FindJobSupport(const v1::Workload& workload, v1::CheckOptions options) {
  std::optional<v1::Workload> code;
  if (!workload.container_images().empty()) {
    code = WithoutStartUp(workload);
    // For a container image, this driver stands for a node's.
    options.mutable_launch()->clear_driver_cuda_version();
  }
  const std::vector<std::string> processors = ProcessorsOfJob(workload, options);
  JobSupport support = JobSupport::Nowhere();
  const size_t rows_each = support.rows.size() / kGpuHostProcessors.size();
  for (size_t first = 0; first < support.rows.size(); first += rows_each) {
    const std::span rows = std::span(support.rows).subspan(first, rows_each);
    if (processors.empty() && first != 0) {
      for (size_t i = 0; i < rows_each; ++i) rows[i].decisions = support.rows[i].decisions;
    } else if (processors.empty() || std::ranges::count(processors, rows[0].processor) != 0) {
      options.set_processor(rows[0].processor);
      ABSL_RETURN_IF_ERROR(FillRows(workload, code.has_value() ? *code : workload, options, rows));
    }
  }
  return support;
}

}  // namespace launchgate
