#include "lib/check/container_check.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "lib/base/capability.h"
#include "lib/base/text.h"
#include "lib/check/start_drivers.h"

namespace launchgate {
namespace {

using absl::StrCat;

void AddStartUpGap(v1::Gap gap, v1::StartUpCheck* check) {
  check->set_decision(Worse(check->decision(), gap.decision()));
  *check->add_gaps() = std::move(gap);
}

v1::Gap PlainGap(v1::GapKind kind, v1::Decision decision, std::string_view message) {
  v1::Gap gap;
  gap.set_kind(kind);
  gap.set_decision(decision);
  gap.mutable_violation()->set_message(Printable(message, 500));
  return gap;
}

}  // namespace

v1::Decision WorstStartUp(const v1::DeviceCheck& check) {
  v1::Decision worst = v1::DECISION_ADMIT;
  for (const v1::StartUpCheck& start_up : check.start_ups())
    worst = Worse(worst, start_up.decision());
  return worst;
}

ContainerCheck::ContainerCheck(const v1::Workload& workload, const v1::CheckOptions& options,
                               const HostPlatform& platform, std::span<const Member> members)
    : strict_(options.strict()) {
  for (const uint32_t number : platform.images()) {
    images_.push_back({number, StartRules(workload.container_images(number), options)});
  }
  for (const Member& member : members) {
    const v1::Part& part = *member.index.part;
    has_parts_outside_ |= !part.has_container_image();
    if (!part.has_container_image()) continue;
    Image& image = *std::ranges::lower_bound(images_, part.container_image(), {}, &Image::number);
    image.has_parts = true;
    image.has_binaries |= !part.processor().empty();
    image.has_required_part |= MatchesAny(options.require(), part.path());
  }
  std::set<std::string_view> with_code_elsewhere;
  for (const v1::Part& part : workload.parts()) {
    if (!platform.Takes(part) && !IsIgnored(options, part.path())) {
      with_code_elsewhere.insert(workload.container_images(part.container_image()).path());
    }
  }
  for (Image& image : images_) {
    image.lacks_code = !image.has_parts && with_code_elsewhere.contains(image.rules.image().path());
  }
}

v1::DeviceCheck ContainerCheck::OnDevice(
    const v1::Device& device, std::string_view processor, const v1::DriverVersion& driver,
    absl::FunctionRef<v1::DeviceCheck(const ImageDrivers&)> judge_code) const {
  std::vector<StartUp> start_ups;
  ImageDrivers oldest;
  ImageDrivers newest;
  for (const Image& image : images_) {
    const StartUp& start_up = start_ups.emplace_back(image.rules, device.caps(), driver);
    if (start_up.oldest_libcuda() != nullptr)
      oldest[image.number] = CudaOf(*start_up.oldest_libcuda());
    if (start_up.newest_libcuda() != nullptr)
      newest[image.number] = CudaOf(*start_up.newest_libcuda());
  }
  v1::DeviceCheck check = judge_code(oldest);
  if (images_.empty()) return check;
  const bool libcuda_decides =
      oldest != newest && judge_code(newest).verdict().decision() != check.verdict().decision();
  const bool code_works = check.verdict().decision() == v1::DECISION_ADMIT;
  const int code_cuda = ParseVersion(check.oldest_driver().cuda_version());
  for (size_t i = 0; i < images_.size(); ++i) {
    const StartUp& start_up = start_ups[i];
    v1::StartUpCheck& added = *check.add_start_ups();
    added.set_container_image(images_[i].number);
    added.set_decision(v1::DECISION_ADMIT);
    AddGapsOfImage(images_[i], processor, &added);
    for (v1::Gap& gap : start_up.Gaps(code_cuda)) AddStartUpGap(std::move(gap), &added);
    if (libcuda_decides && start_up.oldest_libcuda() != start_up.newest_libcuda()) {
      AddStartUpGap(start_up.GapOfUnsureLibcuda(), &added);
    } else if (auto unused = code_works ? std::nullopt : start_up.FindUnusedLibcuda(code_cuda)) {
      AddStartUpGap(*std::move(unused), &added);
    }
    if (const v1::Libcuda* libcuda = start_up.oldest_libcuda()) {
      added.set_libcuda(Printable(libcuda->path()));
      check.add_notes(StrCat("the code is judged with the image's own ", LibcudaTitle(*libcuda),
                             " (cuda-compat), which is loaded in place of the node's"));
    }
  }
  if (libcuda_decides) check.mutable_verdict()->set_decision(v1::DECISION_UNKNOWN);
  check.mutable_verdict()->set_decision(Worse(check.verdict().decision(), DecisionOf(check)));
  *check.mutable_oldest_driver() =
      OldestDriver(BranchesFor(CapabilityOf(device.caps())), device.caps(), check.oldest_driver());
  return check;
}

void ContainerCheck::AddGapsOfImage(const Image& image, std::string_view processor,
                                    v1::StartUpCheck* check) {
  const v1::ContainerImage& facts = image.rules.image();
  const std::string& built_for = facts.processor();
  // If the image has binaries, each of those already has a gap for the wrong processor.
  if (!built_for.empty() && !processor.empty() && built_for != processor && !image.has_binaries) {
    v1::Gap gap = PlainGap(v1::GAP_KIND_PROCESSOR, v1::DECISION_REJECT,
                           StrCat("the image is for ", built_for, ", and the host is ", processor));
    gap.mutable_violation()->set_fix(Printable(StrCat("build the image for ", processor)));
    AddStartUpGap(std::move(gap), check);
  }
  if (image.lacks_code) {
    AddStartUpGap(PlainGap(v1::GAP_KIND_NOT_KNOWN, v1::DECISION_UNKNOWN,
                           StrCat("the image for ", built_for,
                                  " has no GPU code, unlike that for another processor")),
                  check);
  }
  if (!facts.unknown_reason().empty()) {
    AddStartUpGap(PlainGap(v1::GAP_KIND_NOT_KNOWN, v1::DECISION_UNKNOWN, facts.unknown_reason()),
                  check);
  }
}

// An image that does not start fails as a part does: it rejects the workload if nothing else runs.
v1::Decision ContainerCheck::DecisionOf(const v1::DeviceCheck& check) const {
  constexpr Effect kStarts = Effect::kWarning;
  Tally tally;
  if (has_parts_outside_) tally.Add(kStarts);
  for (size_t i = 0; i < images_.size(); ++i) {
    const v1::Decision decision = check.start_ups(static_cast<int>(i)).decision();
    if (decision == v1::DECISION_REJECT) {
      tally.Add(strict_ || images_[i].has_required_part ? Effect::kRejectsWorkload
                                                        : Effect::kFailsPart);
    } else {
      tally.Add(decision == v1::DECISION_ADMIT ? kStarts : Effect::kUnknown);
    }
  }
  return tally.decision();
}

v1::DriverNeed ContainerCheck::OldestDriver(std::span<const DriverBranch> branches,
                                            const v1::CudaDeviceCaps& caps,
                                            const v1::DriverNeed& of_code) const {
  std::vector<v1::DriverNeed> needs;
  if (has_parts_outside_ || images_.empty()) needs.push_back(of_code);
  for (const Image& image : images_)
    needs.push_back(OldestDriverToStart(image.rules, branches, caps, of_code));
  return std::ranges::max(needs, std::less(), RankOfNeed);
}

}  // namespace launchgate
