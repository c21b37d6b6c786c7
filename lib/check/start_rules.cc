#include "lib/check/start_rules.h"

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

using absl::StrCat;

struct InitError {
  int number;
  std::string_view name;
};

constexpr InitError kStubLibrary = {34, "CUDA_ERROR_STUB_LIBRARY"};
constexpr InitError kDriverMismatch = {803, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"};
constexpr InitError kCompatNotSupported = {804, "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE"};

// What Go's strconv.ParseBool takes as true.
constexpr auto kTrueWords =
    std::to_array<std::string_view>({"1", "t", "T", "true", "True", "TRUE"});

std::string RemoveCompat(const v1::Libcuda& libcuda) {
  return StrCat("remove ", Printable(FolderOf(libcuda), 200), " from the image");
}

// "LD_LIBRARY_PATH puts the image's libcuda 575.57.08 first", and how to undo that.
StartFault FaultOfLoading(const LibcudaChoice& choice) {
  const std::string title = "the image's " + LibcudaTitle(*choice.libcuda);
  const std::string folder = Printable(FolderOf(*choice.libcuda), 200);
  switch (choice.by) {
    case LibcudaChoice::By::kLibraryPath:
      return {
          .cause = StrCat(kLibraryPathVariable, " puts ", title, " first"),
          .fix = StrCat("take ", Printable(choice.folder, 200), " out of ", kLibraryPathVariable)};
    case LibcudaChoice::By::kLdSoConf: {
      const std::string file = Printable(choice.libcuda->listed_by(), 200);
      return {.cause = StrCat(file, " puts ", title, " first"),
              .fix = StrCat("take the line that leads to ", folder, " out of ", file)};
    }
    case LibcudaChoice::By::kSystemFolder:
      return {.cause = StrCat(folder, " holds ", title),
              .fix = "remove the driver's libraries from the image"};
    default:
      return {.cause = StrCat("the container toolkit loads ", title, " (cuda-compat)"),
              .fix = RemoveCompat(*choice.libcuda)};
  }
}

// `what_is_wrong` goes on from "that libcuda".
StartFault InitFails(const LibcudaChoice& choice, const InitError& error,
                     std::string_view what_is_wrong) {
  StartFault fault = FaultOfLoading(choice);
  fault.driver_error = error.name;
  fault.message = StrCat(choice.condition, "cuInit fails with error ", error.number, ": ",
                         fault.cause, ", and that libcuda ", what_is_wrong);
  return fault;
}

StartFault InitMayFail(const LibcudaChoice& choice, std::string_view what_is_open,
                       v1::MissingFact missing_fact = v1::MISSING_FACT_UNSPECIFIED) {
  StartFault fault = FaultOfLoading(choice);
  fault.is_certain = false;
  fault.missing_fact = missing_fact;
  fault.message = StrCat(choice.condition, "cuInit may fail with error ", kDriverMismatch.number,
                         ": ", fault.cause, ", and that libcuda ", what_is_open);
  return fault;
}

StartFault NoLibcudaFound() {
  return {
      .is_certain = false,
      .message = StrCat("the node's libcuda is mounted in ", kGkeDriverFolder, ", which ",
                        kLibraryPathVariable, " lacks, so only a job that runs ldconfig finds it"),
      .fix = StrCat("add ", kGkeDriverFolder, " to ", kLibraryPathVariable)};
}

}  // namespace

std::string LibcudaTitle(const v1::Libcuda& libcuda) {
  return Printable(libcuda.version().empty() ? libcuda.path() : "libcuda " + libcuda.version(),
                   200);
}

StartRules::StartRules(const v1::ContainerImage& image, const v1::CheckOptions& options)
    : image_(image), runtimes_(RuntimesFor(image.format(), options.runtime())) {
  for (const std::string& variable : image.environment()) environment_.Set(variable);
  for (const std::string& variable : options.environment()) environment_.Set(variable);
  library_path_ = FoldersOfLibraryPath(environment_.Get(kLibraryPathVariable));
  ReadConditions();
}

// enroot has a hook of its own, which lacks the toolkit's special cases.
void StartRules::ReadConditions() {
  const bool is_enroot = runtimes_.front()->id == v1::CONTAINER_RUNTIME_ENROOT;
  const std::string_view disable = environment_.Get(kDisableRequire);
  if (is_enroot ? !disable.empty() : std::ranges::count(kTrueWords, disable) != 0) return;
  for (const auto& [name, value] : environment_.variables()) {
    if (name.starts_with(kRequirePrefix) &&
        (is_enroot || !name.starts_with("NVIDIA_REQUIRE_JETPACK"))) {
      conditions_.emplace_back(name, value);
    }
  }
  const std::string_view cuda = environment_.Get(kCudaVersionVariable);
  if (!is_enroot && !cuda.empty() && environment_.Get(kRequireCuda).empty()) {
    const std::string_view major_and_minor = cuda.substr(0, cuda.find('.', cuda.find('.') + 1));
    conditions_.emplace_back(kCudaVersionVariable, StrCat("cuda>=", major_and_minor));
  }
}

std::vector<StartScenario> StartRules::On(const GpuHost& host) const {
  std::vector<StartScenario> starts;
  for (const ContainerRuntime* runtime : runtimes_) {
    const std::optional<StartFault> refusal =
        runtime->enforces_conditions ? FaultOfConditions(host) : std::nullopt;
    for (const LibcudaChoice& choice : ChooseLibcuda(image_, library_path_, *runtime, host)) {
      StartScenario start{runtime, &host.brand, choice, FaultOf(choice, host)};
      if (choice.by == LibcudaChoice::By::kEntrypoint && start.surely_fails()) continue;
      // The entrypoint itself finds out what the library's note leaves open.
      if (choice.by == LibcudaChoice::By::kEntrypoint) start.fault.reset();
      if (refusal.has_value() && (refusal->is_certain || !start.fault.has_value()))
        start.fault = refusal;
      starts.push_back(std::move(start));
    }
  }
  return starts;
}

std::optional<StartFault> StartRules::FaultOfConditions(const GpuHost& host) const {
  using Result = ImageCondition::Result;
  std::optional<StartFault> open;
  for (const ImageCondition& condition : conditions_) {
    const Result result = condition.On(host);
    if (result == Result::kHolds) continue;
    StartFault fault{.cause = condition.title() +
                              (condition.has_alternatives() ? ", with exceptions" : "")};
    if (result == Result::kUnknown) {
      fault.is_certain = false;
      fault.missing_fact = v1::MISSING_FACT_DRIVER;
      fault.message = StrCat("the container may not start: ", condition.title(), ", which ",
                             host.driver.title, " does not settle");
      open = std::move(fault);
    } else if (result == Result::kInvalid) {
      fault.message = StrCat("the container does not start: ", condition.title(),
                             ", and has a term that is not valid");
      fault.fix = StrCat("correct that variable, or set ", kDisableRequire, "=1");
      return fault;
    } else {
      fault.message =
          StrCat("the container does not start: ", condition.title(),
                 condition.has_alternatives() ? ", and makes no exception for" : ", which excludes",
                 " this GPU with ", host.driver.title);
      fault.fix = "use a base image that allows this node";
      return fault;
    }
  }
  return open;
}

std::optional<StartFault> StartRules::FaultOf(const LibcudaChoice& choice,
                                              const GpuHost& host) const {
  if (choice.by == LibcudaChoice::By::kNothing) return NoLibcudaFound();
  if (choice.libcuda == nullptr) return std::nullopt;
  const v1::Libcuda& libcuda = *choice.libcuda;
  const int branch = BranchOf(libcuda);
  if (branch == 0 && FolderOf(libcuda).ends_with("/stubs")) {
    return InitFails(choice, kStubLibrary, "is only a stub for linking");
  }
  if (branch == 0) return InitMayFail(choice, "does not say which driver it is from");
  std::partial_ordering node_order = host.driver.branch() <=> branch;
  if (std::is_eq(node_order)) {
    node_order = libcuda.version().empty()
                     ? std::partial_ordering::unordered
                     : host.driver.CompareWith(VersionNumbers(libcuda.version()));
  }
  if (std::is_eq(node_order)) return std::nullopt;
  if (std::is_gt(node_order))
    return InitFails(choice, kDriverMismatch, "is older than " + host.driver.title);
  if (std::is_lt(node_order)) return FaultOfNewerLibcuda(choice, host);
  return InitMayFail(
      choice, "may be older than " + host.driver.title,
      libcuda.version().empty() ? v1::MISSING_FACT_UNSPECIFIED : v1::MISSING_FACT_DRIVER);
}

std::optional<StartFault> StartRules::FaultOfNewerLibcuda(const LibcudaChoice& choice,
                                                          const GpuHost& host) const {
  const v1::Libcuda& libcuda = *choice.libcuda;
  const bool takes_brand = libcuda.brands().empty()
                               ? !host.brand.is_consumer
                               : std::ranges::count(libcuda.brands(), host.brand.number) != 0;
  if (!takes_brand) {
    StartFault fault =
        InitFails(choice, kCompatNotSupported,
                  StrCat("cannot stand in for an older driver on ",
                         host.brand.is_consumer ? "a GeForce or TITAN card" : "this GPU"));
    if (!libcuda.toolkit_folder().empty()) fault.fix = RemoveCompat(libcuda);
    return fault;
  }
  if (libcuda.branches().empty()) {
    // The older libraries have no note. NVIDIA's images name the same branches in their condition.
    if (absl::StrContains(environment_.Get(kRequireCuda),
                          StrCat(",driver>=", host.driver.branch(), ","))) {
      return std::nullopt;
    }
    return InitMayFail(choice, "does not say whether it runs on " + host.driver.title);
  }
  if (std::ranges::count(libcuda.branches(), host.driver.branch()) != 0) return std::nullopt;
  return InitFails(choice, kDriverMismatch,
                   StrCat("runs on the branches ", absl::StrJoin(libcuda.branches(), ", "),
                          ", and not on ", host.driver.title));
}

}  // namespace launchgate
