// Works out how one container image starts on one host. docs/images.md states the rules.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launchgate/v1/check.pb.h"
#include "lib/check/container_environment.h"
#include "lib/check/image_condition.h"
#include "lib/check/libcuda_choice.h"
#include "lib/check/libcuda_fit.h"

namespace launchgate {

// Why a container does not start or its cuInit fails, or why that is not known.
struct StartFault {
  bool is_certain = true;
  // A few words that hold for any node, to say what sets the oldest driver.
  std::string cause;
  std::string message;
  // What to change in the image.
  std::string fix;
  std::string_view driver_error;
  v1::MissingFact missing_fact = v1::MISSING_FACT_UNSPECIFIED;
};

// One way in which a container may start.
struct StartScenario {
  bool may_fail() const { return fault.has_value(); }
  bool surely_fails() const { return fault.has_value() && fault->is_certain; }

  const ContainerRuntime* runtime = nullptr;
  const GpuBrand* brand = nullptr;
  LibcudaChoice choice;
  std::optional<StartFault> fault;
};

class StartRules {
 public:
  // `image` must outlive the rules.
  StartRules(const v1::ContainerImage& image, const v1::CheckOptions& options);

  const v1::ContainerImage& image() const { return image_; }
  const std::vector<const ContainerRuntime*>& runtimes() const { return runtimes_; }

  // At least one for each runtime. They refer to the rules.
  std::vector<StartScenario> On(const GpuHost& host) const;

  // What would go wrong if the container loaded this libcuda.
  std::optional<StartFault> FaultOf(const LibcudaChoice& choice, const GpuHost& host) const;

 private:
  void ReadConditions();
  std::optional<StartFault> FaultOfConditions(const GpuHost& host) const;

  const v1::ContainerImage& image_;
  const std::vector<const ContainerRuntime*> runtimes_;
  ContainerEnvironment environment_;
  std::vector<std::string> library_path_;
  std::vector<ImageCondition> conditions_;
};

}  // namespace launchgate
