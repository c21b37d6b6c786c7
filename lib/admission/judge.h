#pragma once

#include <string>
#include <tuple>

#include "absl/container/node_hash_map.h"
#include "lib/admission/confirmer.h"

namespace launchgate {

// Gives one request's verdicts, once its inquiry has fetched. Errors are the whole request's.
class Judge {
 public:
  struct Manner {
    bool assume_idle = false;
    bool brief = false;
  };

  Judge(Inquiry& inquiry, Confirmer& confirmer, Manner manner)
      : inquiry_(inquiry), confirmer_(confirmer), manner_(manner) {}

  // `launch` must outlive this, and `spec` is its parsed form.
  absl::Status Admit(size_t module, size_t device, const v1::Launch& launch, const LaunchSpec& spec,
                     v1::Verdict* verdict);
  absl::Status Plan(size_t module, size_t device, const v1::Launch& launch, const LaunchSpec& spec,
                    v1::Plan* plan);
  void Inspect(size_t device, const v1::InspectRequest& request, const LaunchSpec& spec,
               v1::Inspection* inspection);

 private:
  struct Subject {
    // The name that was asked for, made printable.
    std::string name;
    // Absent where there are no facts.
    std::optional<KernelModel> model;
  };

  // Where there is no model, it writes the unknown verdict and returns null.
  absl::StatusOr<const KernelModel*> ModelOrUnknown(size_t module, size_t device,
                                                    const v1::Launch& launch,
                                                    const LaunchSpec& spec, v1::Verdict* verdict);
  Conditions ConditionsOf(const v1::Device& device) const;

  Inquiry& inquiry_;
  Confirmer& confirmer_;
  const Manner manner_;
  absl::node_hash_map<std::tuple<size_t, size_t, std::string_view>, Subject> subjects_;
};

}  // namespace launchgate
