#pragma once

#include <string>
#include <tuple>

#include "absl/container/node_hash_map.h"
#include "launchgate/launch.h"
#include "lib/admission/confirmer.h"
#include "lib/admission/verdict_recorder.h"

namespace launchgate {

// Writes the verdicts, plans, inspections and blobs of one request, once its facts are fetched.
class Responder {
 public:
  struct Options {
    bool assume_idle = false;
    bool brief = false;
    // For a caller that adds the basis itself to each verdict that has none.
    bool without_basis = false;
    // Told of each verdict. Admit and Plan need one.
    VerdictRecorder* recorder = nullptr;
  };

  Responder(RequestModules& modules, Confirmer& confirmer, Options options)
      : modules_(modules), confirmer_(confirmer), options_(options) {}

  // `launch` must outlive this, and `spec` is its parsed form.
  absl::Status Admit(size_t module, size_t device, const v1::Launch& launch, const LaunchSpec& spec,
                     v1::Verdict* verdict);
  absl::Status Plan(size_t module, size_t device, const v1::Launch& launch, const LaunchSpec& spec,
                    v1::Plan* plan);
  absl::Status Inspect(size_t device, const v1::InspectRequest& request, const LaunchSpec& spec,
                       v1::Inspection* inspection);
  absl::Status Prepare(size_t device, std::string_view kernel, v1::PrepareKernelResponse* response);

 private:
  struct Lookup {
    // The name that was asked for, made printable, where no kernel has it.
    std::string name;
    // Absent where there are no facts.
    std::optional<ResolvedKernel> kernel;
  };

  // Where there are no facts, it writes the unknown verdict and returns null.
  absl::StatusOr<const ResolvedKernel*> Resolve(size_t module, size_t device,
                                                const v1::Launch& launch, const LaunchSpec& spec,
                                                v1::Verdict* verdict);
  // `kernel` is null where there are no facts.
  void Note(size_t module, size_t device, const ResolvedKernel* kernel, const LaunchSpec& spec,
            const Conditions& conditions, const v1::Verdict& verdict);
  Conditions ConditionsFor(const v1::Device& device) const;

  RequestModules& modules_;
  Confirmer& confirmer_;
  const Options options_;
  absl::node_hash_map<std::tuple<size_t, size_t, std::string_view>, Lookup> lookups_;
};

}  // namespace launchgate
