#include "lib/admission/verdict_recorder.h"

#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

constexpr size_t kLongestText = 1024;

}  // namespace

uint64_t VerdictRecorder::Room() {
  if (!room_.has_value()) room_ = core_.log->Room(owner_.tenant);
  return *room_;
}

v1::DecisionLogLine& VerdictRecorder::StartLine(v1::Decision decision, std::string_view reason) {
  v1::DecisionLogLine& line = lines_.emplace_back();
  line.set_tenant(owner_.tenant);
  line.set_job(owner_.job);
  line.set_method(method_);
  line.set_decision(decision);
  line.set_reason(Abridged(reason, kLongestText));
  return line;
}

void VerdictRecorder::AddLine(const v1::Verdict& verdict, const Subject& subject) {
  v1::DecisionLogLine& line = StartLine(verdict.decision(), verdict.reason());
  line.set_kernel(Abridged(subject.kernel, kLongestText));
  line.set_module_digest(subject.module_digest);
  const v1::Device& device = subject.device;
  line.set_device(device.source() == v1::SOURCE_LIVE ? device.caps().uuid() : device.profile());
  line.set_device_name(device.caps().name());
  for (const v1::Violation& violation : verdict.violations()) {
    const v1::Code code = violation.code();
    if (code != v1::CODE_UNSPECIFIED && !absl::c_linear_search(line.codes(), code)) {
      line.add_codes(code);
    }
  }
  line.set_driver_error(verdict.driver_error());
  line.set_summary(Abridged(subject.summary, kLongestText));
}

void VerdictRecorder::NotePlacement(const v1::ReportPlacementRequest& placement) {
  std::set<int> codes(placement.codes().begin(), placement.codes().end());
  // A newer client may know codes that this daemon does not.
  std::erase_if(codes, [](int code) { return code == 0 || !v1::Code_IsValid(code); });
  ++decisions_[placement.decision()];
  for (const int code : codes) ++violations_[code];
  if (core_.log == nullptr || noted_++ >= Room()) return;
  v1::DecisionLogLine& line = StartLine(placement.decision(), placement.reason());
  line.mutable_codes()->Assign(codes.begin(), codes.end());
  line.set_summary(
      Abridged(absl::StrCat(placement.admitted(), " admitted, ", placement.rejected(),
                            " rejected, ", placement.unknown(), " unknown",
                            placement.best_node().empty() ? "" : "; best: ", placement.best_node()),
               kLongestText));
}

void VerdictRecorder::KeepFirst(uint64_t noted) {
  noted_ = noted;
  lines_.resize(std::min(lines_.size(), noted));
}

void VerdictRecorder::Tally(const google::protobuf::RepeatedPtrField<v1::Verdict>& verdicts) {
  for (const v1::Verdict& verdict : verdicts) {
    ++decisions_[verdict.decision()];
    for (const v1::Violation& violation : verdict.violations()) ++violations_[violation.code()];
  }
}

void VerdictRecorder::Absorb(VerdictRecorder other) {
  std::ranges::transform(decisions_, other.decisions_, decisions_.begin(), std::plus());
  std::ranges::transform(violations_, other.violations_, violations_.begin(), std::plus());
  noted_ += other.noted_;
  std::ranges::move(other.lines_, std::back_inserter(lines_));
}

void VerdictRecorder::Publish() {
  if (!core_.records) return;
  const std::shared_ptr<Tenant> tenant =
      decisions_[v1::DECISION_REJECT] != 0 ? core_.tenants.FindRejected(owner_.tenant, Clock::now())
                                           : core_.tenants.Find(owner_.tenant);
  const auto add = [&](const auto& tally, auto counters) {
    for (size_t i = 0; i < tally.size(); ++i) {
      if (tally[i] == 0) continue;
      (core_.stats.*counters)[i].Add(tally[i]);
      ((*tenant).*counters)[i].Add(tally[i]);
    }
  };
  add(decisions_, &VerdictCounts::verdicts);
  add(violations_, &VerdictCounts::violations);
  if (noted_ == 0) return;
  const uint64_t left_out = noted_ - lines_.size();
  core_.log->Add(owner_.tenant, std::move(lines_), left_out);
}

}  // namespace launchgate
