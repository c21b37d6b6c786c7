#include "lib/workload/changes.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/base/text.h"
#include "lib/check/gaps.h"
#include "lib/workload/kernel_list.h"

namespace launchgate {
namespace {

using absl::StrCat;
using Changes = std::vector<const Change*>;
using Entries = google::protobuf::RepeatedPtrField<v1::Regression>;

std::string_view KindWord(v1::RegressionKind kind) {
  if (kind == v1::REGRESSION_KIND_ARCHITECTURE) return "architecture";
  if (kind == v1::REGRESSION_KIND_DRIVER) return "driver";
  return kind == v1::REGRESSION_KIND_OCCUPANCY ? "occupancy" : "local-memory";
}

bool IsOfFigures(v1::RegressionKind kind) {
  return kind == v1::REGRESSION_KIND_OCCUPANCY || kind == v1::REGRESSION_KIND_LOCAL_MEMORY;
}

bool MatchesPlace(std::string_view globs, const std::string& place) {
  const std::vector<std::string> each = absl::StrSplit(globs, ',', absl::SkipEmpty());
  return std::ranges::any_of(each,
                             [&](const std::string& glob) { return MatchesGlob(glob, place); });
}

// A glob for a kind, a place or a kernel, or for one of the last two behind a kind and a colon.
class Acceptance {
 public:
  explicit Acceptance(const std::string& glob) : glob_(glob) {}

  bool Takes(const Change& change) {
    const std::string kind(KindWord(change.kind));
    const std::string rest(absl::StripPrefix(glob_, kind + ":"));
    const bool takes = MatchesGlob(glob_, kind) || MatchesPlace(rest, change.place) ||
                       (change.kernel != nullptr && Matches(rest, change.kernel));
    used_ |= takes;
    return takes;
  }

  const std::string& glob() const { return glob_; }
  bool used() const { return used_; }

 private:
  bool Matches(const std::string& glob, const std::string* kernel) {
    const auto [entry, is_new] = matches_.try_emplace({kernel, glob.size()});
    if (is_new) entry->second = MatchesKernelOrTemplate(glob, *kernel);
    return entry->second;
  }

  std::string glob_;
  bool used_ = false;
  // By the kernel, and by how much of the glob was matched against it.
  absl::flat_hash_map<std::pair<const std::string*, size_t>, bool> matches_;
};

v1::Regression EntryOf(Changes changes, size_t most_titles, std::string_view extreme) {
  v1::Regression entry;
  std::set<uint32_t> devices;
  for (const Change* change : changes) {
    devices.insert(change->devices.begin(), change->devices.end());
    if (!change->place.empty() && std::ranges::count(entry.on(), change->place) == 0) {
      entry.add_on(change->place);
    }
  }
  entry.mutable_devices()->Assign(devices.begin(), devices.end());
  std::ranges::stable_sort(changes, std::less(), [](const Change* change) {
    return std::pair(-change->size,
                     change->kernel != nullptr ? std::string_view(*change->kernel) : "");
  });
  const Change& largest = *changes.front();
  const bool alike = std::ranges::all_of(
      changes, [&](const Change* change) { return change->message == largest.message; });
  entry.set_kind(largest.kind);
  entry.set_message(StrCat(alike ? "" : extreme, largest.message));
  absl::flat_hash_set<const std::string*> kernels;
  for (const Change* change : changes) {
    if (change->kernel != nullptr && kernels.insert(change->kernel).second &&
        kernels.size() <= most_titles) {
      entry.add_kernel_titles(KernelTitleOf(*change->kernel));
    }
  }
  entry.set_kernel_count(kernels.size());
  return entry;
}

// Figures get one entry for each kind. Any other change gets one for the places where the same
// kernels have it. The named GPUs' entries come first in each kind, and then the largest.
void AddEntries(const Changes& changes, size_t most_titles, std::string_view extreme,
                Entries* entries) {
  using What = std::pair<v1::RegressionKind, std::string_view>;
  const auto what = [](const Change& change) {
    return What(change.kind, IsOfFigures(change.kind) ? "" : std::string_view(change.message));
  };
  std::map<std::pair<What, std::string_view>, std::set<const std::string*>> kernels_in_place;
  for (const Change* change : changes) {
    auto& kernels = kernels_in_place[{what(*change), change->place}];
    if (!IsOfFigures(change->kind) && !change->merges) kernels.insert(change->kernel);
  }
  std::map<std::pair<What, std::set<const std::string*>>, size_t> group_of_kernels;
  std::map<std::pair<What, std::string_view>, size_t> group_of_place;
  for (const auto& [where, kernels] : kernels_in_place) {
    group_of_place[where] =
        group_of_kernels.try_emplace({where.first, kernels}, group_of_kernels.size()).first->second;
  }
  std::vector<Changes> groups(group_of_kernels.size());
  for (const Change* change : changes) {
    groups[group_of_place[{what(*change), change->place}]].push_back(change);
  }
  std::ranges::stable_sort(groups, std::less(), [](const Changes& group) {
    const bool named =
        std::ranges::any_of(group, [](auto* each) { return !each->devices.empty(); });
    return std::tuple(group.front()->kind, !named, -group.front()->size);
  });
  for (const Changes& group : groups) *entries->Add() = EntryOf(group, most_titles, extreme);
}

std::string HowToAccept(const v1::Regression& regression) {
  const std::string_view kind = KindWord(regression.kind());
  if (IsOfFigures(regression.kind()) && regression.kernel_count() == 1 &&
      !regression.kernel_titles().empty()) {
    const std::string& title = regression.kernel_titles(0);
    return StrCat(kind, ":", title.substr(0, title.find('<')));
  }
  return StrCat(kind, regression.on().empty() ? "" : ":", absl::StrJoin(regression.on(), ","));
}

}  // namespace

void WriteChanges(const std::vector<Change>& worse, const std::vector<Change>& better,
                  const CheckSettings& settings, v1::CheckReport* report) {
  std::vector<Acceptance> acceptances(settings.accept.begin(), settings.accept.end());
  Changes regressions;
  Changes accepted;
  Changes gains;
  for (const Change& change : worse) {
    bool taken = false;
    for (Acceptance& acceptance : acceptances) taken |= acceptance.Takes(change);
    (taken ? accepted : regressions).push_back(&change);
  }
  for (const Change& change : better) gains.push_back(&change);
  AddEntries(regressions, settings.most_titles, kAtWorst, report->mutable_regressions());
  AddEntries(accepted, settings.most_titles, kAtWorst, report->mutable_accepted_regressions());
  AddEntries(gains, settings.most_titles, "at best, ", report->mutable_gains());
  for (v1::Regression& regression : *report->mutable_regressions()) {
    regression.set_accept(HowToAccept(regression));
  }
  for (const Acceptance& acceptance : acceptances) {
    if (acceptance.used()) continue;
    report->add_notes(
        StrCat("no regression matches the accepted ", Printable(acceptance.glob(), 200)));
  }
}

}  // namespace launchgate
