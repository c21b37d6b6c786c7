#include "lib/check/package_rules.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "lib/check/known_libraries.h"
#include "lib/check/packages.h"

namespace launchgate {
namespace {

// Packages fail as a whole where under one in this many of their kernels may work.
constexpr size_t kWorkingShare = 100;

bool IsOnlyForLaterGpus(const PartIndex& index, int capability) {
  PartIndex::TargetSet works_in = 0;
  for (const auto& [name, kernel] : index.kernels) works_in |= kernel.works_in;
  return works_in != 0 &&
         std::ranges::all_of(index.TargetsIn(works_in), [&](const ImageKind& target) {
           return target.suffix != 0 && CurrentName(target.sm) > CurrentName(capability);
         });
}

bool HasWorkingKernels(const PartAnswer& answer) {
  return answer.check.native_kernels() + answer.check.jit_kernels() != 0;
}

// Where the host's processor is not known, that is any but x86-64.
bool IsForAnotherProcessor(const PartAnswer& answer) {
  return std::ranges::any_of(answer.check.gaps(), [](const v1::Gap& gap) {
    return gap.kind() == v1::GAP_KIND_PROCESSOR || gap.missing_fact() == v1::MISSING_FACT_PROCESSOR;
  });
}

size_t KernelsSureToFail(const Member& member, const v1::PartCheck& check) {
  if (check.decision() == v1::DECISION_REJECT) return member.index.kernels.size();
  size_t count = 0;
  for (const v1::Gap& gap : check.gaps()) {
    if (gap.kind() == v1::GAP_KIND_NO_CODE || gap.kind() == v1::GAP_KIND_LOAD) {
      count += gap.kernels_size();
    }
  }
  return count;
}

// Nobody has to act on the gaps of a part that the job leaves alone.
void DropFixes(v1::PartCheck* check) {
  for (v1::Gap& gap : *check->mutable_gaps()) {
    gap.clear_remedy();
    gap.clear_missing_fact();
    gap.mutable_violation()->clear_fix();
  }
}

}  // namespace

PackageRules::PackageRules(std::span<const Member> members, const v1::CheckOptions& options)
    : members_(members), strict_(options.strict()), alternatives_(FindAlternatives(members)) {
  absl::flat_hash_map<std::string, size_t> positions;
  for (size_t i = 0; i < members.size(); ++i) {
    const auto [entry, is_new] =
        positions.try_emplace(PackageTitle(members[i].package), packages_.size());
    (is_new || entry->first.empty() ? packages_.emplace_back() : packages_[entry->second])
        .push_back(i);
  }
}

DriverNeed PackageRules::NeedOf(
    absl::FunctionRef<std::optional<DriverNeed>(size_t member)> own_need) const {
  DriverNeed need;
  // Among the parts that need the same driver, the workload's own with most kernels is named.
  std::tuple<int, bool, size_t> rank;
  for (const Alternatives& list : alternatives_) {
    std::optional<DriverNeed> least;
    for (const size_t member : list) {
      const auto own = members_[member].sets_driver() ? own_need(member) : std::nullopt;
      if (!own.has_value()) continue;
      if (!least.has_value() || (strict_ ? own->cuda > least->cuda : own->cuda < least->cuda)) {
        least = own;
      }
    }
    const Member& first = members_[list.front()];
    const std::tuple own_rank(least.value_or(DriverNeed()).cuda, !first.index.is_nvidia,
                              first.index.kernels.size());
    if (least.has_value() && own_rank > rank) std::tie(need, rank) = std::tie(*least, own_rank);
  }
  return need;
}

DriverNeed PackageRules::LeastNeed() const {
  // Beside general code, a part that is only for some GPUs sets the driver only on those.
  const auto is_specific = [](const Member& member) {
    return member.role == Role::kOrdinary && IsOnlyForLaterGpus(member.index, 0);
  };
  const bool has_general_code = std::ranges::any_of(members_, [&](const Member& member) {
    return member.role == Role::kOrdinary && !member.index.kernels.empty() && !is_specific(member);
  });
  return NeedOf([&](size_t i) -> std::optional<DriverNeed> {
    if (has_general_code && is_specific(members_[i])) return std::nullopt;
    return LeastNeedOfPart(*members_[i].index.part);
  });
}

std::vector<bool> PackageRules::FindExcused(int compute_capability,
                                            std::span<const PartAnswer> answers) const {
  std::vector<bool> excused(members_.size());
  if (strict_) return excused;
  // A part that fails a threshold rejects the workload, whichever part the job would load.
  const auto may_excuse = [&](size_t i) { return answers[i].effect != Effect::kRejectsWorkload; };
  for (const Alternatives& list : alternatives_) {
    const auto effect = [&](size_t i) { return answers[i].effect; };
    const Effect best = effect(std::ranges::min(list, std::less(), effect));
    for (const size_t i : list) excused[i] = effect(i) > best && may_excuse(i);
  }
  // A package may carry binaries for other hosts, which a job on this host never loads.
  const auto is_working_binary = [&](size_t i) {
    return HasWorkingKernels(answers[i]) && !members_[i].index.part->processor().empty() &&
           !IsForAnotherProcessor(answers[i]);
  };
  const bool any_binary_works =
      std::ranges::any_of(std::views::iota(size_t{0}, answers.size()), is_working_binary);
  for (const std::vector<size_t>& package : packages_) {
    const bool package_fits = std::ranges::any_of(package, is_working_binary);
    for (const size_t i : package) {
      const Role role = members_[i].role;
      const bool is_helper = role == Role::kHostCode && !members_[i].compiler.has_value();
      if (IsForAnotherProcessor(answers[i]) &&
          ((is_helper && any_binary_works) ||
           (package_fits && (role == Role::kOrdinary || role == Role::kHostCode)))) {
        excused[i] = true;
      }
    }
  }
  const bool any_part_works = std::ranges::any_of(answers, HasWorkingKernels);
  for (const std::vector<size_t>& package : packages_) {
    const bool package_works =
        std::ranges::any_of(package, [&](size_t i) { return HasWorkingKernels(answers[i]); });
    for (const size_t i : package) {
      // Other code loads a module file, and picks the file by the GPU.
      const bool is_module = members_[i].index.part->kind() == v1::PART_KIND_MODULE;
      if (members_[i].role == Role::kOrdinary && answers[i].effect != Effect::kWarning &&
          may_excuse(i) && (is_module ? any_part_works : package_works) &&
          IsOnlyForLaterGpus(members_[i].index, compute_capability)) {
        excused[i] = true;
      }
    }
  }
  return excused;
}

bool PackageRules::FailsAsWhole(std::span<const size_t> parts,
                                std::span<const PartAnswer> answers) const {
  size_t kernels = 0;
  size_t failing = 0;
  for (const size_t i : parts) {
    const Member& member = members_[i];
    const v1::PartCheck& check = answers[i].check;
    if (!check.counts()) continue;
    // The user's own program, or a part that the job is known to need, may be all that runs.
    if (check.decision() != v1::DECISION_REJECT &&
        (member.package.name().empty() || member.role != Role::kOrdinary)) {
      return false;
    }
    if (member.index.is_nvidia) continue;
    kernels += member.index.kernels.size();
    failing += KernelsSureToFail(member, check);
  }
  return (kernels - failing) * kWorkingShare < kernels;
}

v1::Decision PackageRules::AddUpPackage(std::span<const size_t> package,
                                        std::span<const PartAnswer> answers, Tally* tally) const {
  // Nothing else in one of NVIDIA's packages is of use without its core library.
  const bool lacks_core =
      std::ranges::all_of(package, [&](size_t i) { return members_[i].index.is_nvidia; }) &&
      std::ranges::any_of(package, [&](size_t i) {
        return answers[i].check.counts() && answers[i].check.decision() == v1::DECISION_REJECT &&
               IsNvidiaCoreLibrary(members_[i].index.part->soname());
      });
  const bool fails = lacks_core || FailsAsWhole(package, answers);
  Tally own;
  for (const size_t i : package) {
    if (!answers[i].check.counts()) continue;
    const Effect effect =
        std::max(answers[i].effect, fails ? Effect::kFailsPart : Effect::kWarning);
    own.Add(effect);
    tally->Add(effect);
  }
  return own.empty() ? v1::DECISION_UNSPECIFIED : own.decision();
}

void PackageRules::AddUp(int compute_capability, std::vector<PartAnswer> answers,
                         v1::DeviceCheck* check) const {
  const std::vector<bool> excused = FindExcused(compute_capability, answers);
  uint64_t required_bytes = 0;
  for (size_t i = 0; i < members_.size(); ++i) {
    v1::PartCheck& part = answers[i].check;
    part.set_counts(!excused[i] && Counts(members_[i].role, part, strict_));
    if (excused[i]) DropFixes(&part);
    if (part.counts()) required_bytes = std::max(required_bytes, answers[i].required_bytes);
  }
  Tally tally;
  for (const std::vector<size_t>& package : packages_) {
    const v1::Decision decision = AddUpPackage(package, answers, &tally);
    if (members_[package.front()].package.name().empty()) continue;
    v1::PackageCheck& added = *check->add_packages();
    *added.mutable_package() = members_[package.front()].package;
    added.set_decision(decision);
  }
  DriverNeed need = NeedOf([&](size_t member) {
    return excused[member] ? std::nullopt : std::optional(answers[member].driver);
  });
  need.Raise(NeedOfGpu(compute_capability));
  *check->mutable_oldest_driver() = need.ToMessage();
  std::vector<size_t> all(members_.size());
  std::iota(all.begin(), all.end(), 0);
  check->mutable_verdict()->set_decision(FailsAsWhole(all, answers) ? v1::DECISION_REJECT
                                                                    : tally.decision());
  check->mutable_verdict()->mutable_residency()->set_required_bytes(required_bytes);
  for (size_t i = 0; i < members_.size(); ++i) {
    const bool fails = answers[i].check.decision() == v1::DECISION_REJECT && !excused[i];
    if (fails || !members_[i].is_host_code()) *check->add_parts() = std::move(answers[i].check);
  }
}

}  // namespace launchgate
