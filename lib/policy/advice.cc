
#include "absl/strings/str_cat.h"
#include "lib/policy/mender.h"
#include "lib/policy/shape.h"

namespace launchgate {
namespace {

// Lists the net changes, whichever mends led to them. A change is safe only if no kernel can
// observe it, and a kernel can read its shapes, its dynamic shared size and whether it is
// cooperative.
void DescribeChanges(const KernelModel& model, const LaunchSpec& from, const LaunchSpec& to,
                     v1::Suggestion* suggestion) {
  suggestion->set_safe(true);
  const ContractSpec contract = from.contract.value_or(ContractSpec{});
  const auto note = [&](bool safe, std::string change) {
    if (!safe) suggestion->set_safe(false);
    suggestion->add_changes(std::move(change));
  };
  constexpr std::string_view kRequired =
      ", which the kernel requires: check that the grid and the arguments still suit it";
  if (to.block != from.block) {
    const bool required =
        to.block == model.kernel.required_block || to.block == contract.exact_block;
    note(false,
         absl::StrCat("block ", ShapeText(to.block),
                      required ? kRequired : ": the kernel must not assume its block shape"));
  }
  if (to.grid != from.grid) {
    note(false, absl::StrCat("grid ", ShapeText(to.grid),
                             ": the kernel must still cover its work, and stay within it"));
  }
  if (to.cluster != from.cluster) {
    const bool required = to.cluster != kNoShape && (to.cluster == model.kernel.required_cluster ||
                                                     to.cluster == contract.cluster);
    note(false,
         absl::StrCat(to.cluster == kNoShape ? "no cluster" : "cluster " + ShapeText(to.cluster),
                      required ? kRequired : ": the kernel must not assume its cluster shape"));
  }
  if (to.dynamic_shared_bytes != from.dynamic_shared_bytes) {
    note(false, absl::StrCat("dynamic_shared_bytes ", to.dynamic_shared_bytes,
                             to.dynamic_shared_bytes > from.dynamic_shared_bytes
                                 ? ": the kernel must not size its work by %dynamic_smem_size"
                                 : ": the kernel must first be changed to use no more"));
  }
  if (to.shared_opt_in != from.shared_opt_in) note(true, "set shared_opt_in");
  if (to.shared_limit_bytes != from.shared_limit_bytes) {
    note(true, absl::StrCat("shared_limit_bytes ", to.shared_limit_bytes.value_or(0)));
  }
  if (to.non_portable_cluster != from.non_portable_cluster) {
    note(true, to.non_portable_cluster ? "set non_portable_cluster" : "no non_portable_cluster");
  }
  if (to.shared_carveout_percent != from.shared_carveout_percent) {
    note(true, "leave shared_carveout_percent to the driver");
  }
  if (to.cooperative != from.cooperative) {
    note(false, "set cooperative: the kernel can tell, by this_grid().is_valid()");
  }
}

}  // namespace

void WriteSuggestion(const KernelModel& model, const v1::Launch& rejected, const LaunchSpec& spec,
                     const Conditions& conditions, v1::Verdict* verdict) {
  if (!model.kernel.found) return;
  const std::optional<LaunchSpec> admitted = MendLaunch(model, spec, conditions);
  if (!admitted.has_value()) return;
  v1::Suggestion* suggestion = verdict->mutable_suggestion();
  DescribeChanges(model, spec, *admitted, suggestion);
  // There is no change to suggest if only the driver's own figure rejected the launch.
  if (suggestion->changes().empty()) return verdict->clear_suggestion();
  *suggestion->mutable_launch() = rejected;
  CopyAdjustableFields(*admitted, suggestion->mutable_launch());
}

}  // namespace launchgate
