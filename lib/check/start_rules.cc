#include "lib/check/start_rules.h"

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

using absl::StrCat;

// What Go's strconv.ParseBool takes as true.
constexpr auto kTrueWords =
    std::to_array<std::string_view>({"1", "t", "T", "true", "True", "TRUE"});

std::string RemoveCompat(const v1::Libcuda& libcuda) {
  return StrCat("remove ", Printable(FolderOf(libcuda), 200), " from the image");
}

// "LD_LIBRARY_PATH puts the image's libcuda 575.57.08 first", and how to undo that.
Words WhyLoaded(const LibcudaChoice& choice) {
  const std::string title = "the image's " + LibcudaTitle(*choice.libcuda);
  const std::string_view folder = FolderOf(*choice.libcuda);
  switch (choice.by) {
    case LibcudaChoice::By::kLibraryPath:
      return LoadedByLibraryPath(title, choice.folder);
    case LibcudaChoice::By::kLdSoConf:
      return LoadedByLdSoConf(title, folder, choice.libcuda->listed_by());
    case LibcudaChoice::By::kSystemFolder:
      return {StrCat(Printable(folder, 200), " holds ", title),
              "remove the driver's libraries from the image"};
    default:
      return {StrCat("the container toolkit loads ", title, " (cuda-compat)"),
              RemoveCompat(*choice.libcuda)};
  }
}

StartFault NoLibcudaFound() {
  return {
      .is_certain = false,
      .message = StrCat("the node's libcuda is mounted in ", kGkeDriverFolder, ", which ",
                        kLibraryPathVariable, " lacks, so only a job that runs ldconfig finds it"),
      .fix = AddToLibraryPath(kGkeDriverFolder)};
}

}  // namespace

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
  // The older libraries have no note. NVIDIA's images name the same branches in their condition.
  const bool branch_is_promised = absl::StrContains(environment_.Get(kRequireCuda),
                                                    StrCat(",driver>=", host.driver.branch(), ","));
  const auto misfit = FindMisfit(libcuda, host.driver, &host.brand, branch_is_promised);
  if (!misfit.has_value()) return std::nullopt;
  const Words loading = WhyLoaded(choice);
  // The toolkit would load this cuda-compat even once it is off the path.
  const bool must_go =
      misfit->error.number == kCompatNotSupported.number && !libcuda.toolkit_folder().empty();
  return StartFault{.is_certain = misfit->is_certain,
                    .cause = loading.message,
                    .message = StrCat(choice.condition, misfit->Message(loading.message)),
                    .fix = must_go ? RemoveCompat(libcuda) : loading.fix,
                    .driver_error = misfit->is_certain ? misfit->error.name : "",
                    .missing_fact = misfit->missing_fact};
}

}  // namespace launchgate
