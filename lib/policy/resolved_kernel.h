#pragma once

#include <span>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "launchgate/v1/device.pb.h"
#include "launchgate/v1/kernel.pb.h"
#include "lib/policy/assess/model.h"

namespace launchgate {

// A kernel's name, looked up in one module for one device. It joins the messages, which verdicts
// are worded from, to the plain model that the rules take. It points into its arguments, which must
// outlive it. Immutable, so safe from many threads.
struct ResolvedKernel {
  // `found` is null where the module does not load or has no kernel of `asked_name`.
  ResolvedKernel(const v1::Device& device, const v1::ModuleFacts& module,
                 const v1::KernelFacts* found, std::string_view asked_name);
  ResolvedKernel(const ResolvedKernel&) = delete;
  ResolvedKernel& operator=(const ResolvedKernel&) = delete;

  const v1::Device& device;
  const v1::ModuleFacts& module;
  // Empty for a kernel that was not found.
  const v1::KernelFacts& facts;
  // The entry name, or else the name that was asked for.
  const std::string_view name;
  // The model's cluster table points to these.
  const absl::InlinedVector<std::span<const int32_t>, 8> cluster_rows;
  const KernelModel model;
};

// Of the image that the driver takes, such as "sm_90"; empty if it takes none.
std::string_view ChosenTarget(const v1::ModuleFacts& module);

// A device's last reading of free memory. A profile counts as idle.
Conditions ConditionsOf(const v1::Device& device);

}  // namespace launchgate
