#include "client/cli/render/check_page.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "client/cli/render/gap_lines.h"
#include "client/cli/render/gpu_notes.h"
#include "client/cli/render/verdict.h"
#include "lib/base/architectures.h"
#include "lib/base/text.h"

namespace launchgate::cli {
namespace {

using absl::StrCat;
using Cell = CheckPage::Cell;
using Row = std::vector<Cell>;

// With more parts than this, only the largest few with the same cells get a row of their own.
constexpr size_t kRowsShown = 10;
constexpr size_t kLikeRowsShown = 3;
constexpr size_t kSectionsShown = 6;
// A table with more GPUs than this, and fewer parts than the second, has a GPU to a row.
constexpr size_t kMostGpuColumns = 6;
constexpr size_t kMostPartColumns = 4;

Cell PartCell(const v1::PartCheck& part) {
  if (part.no_evidence()) return {"-"};
  if (part.decision() == v1::DECISION_ADMIT) {
    return {part.jit_bytes() != 0 ? "JIT" : "ok", v1::DECISION_ADMIT};
  }
  if (!part.counts()) return {"warning", v1::DECISION_UNKNOWN};
  return {std::string(DecisionName(part.decision())), part.decision()};
}

// "sm_80 sm_90a; PTX sm_90", of the targets that have kernels.
std::string TargetsText(const v1::PartSummary& part) {
  if (!part.error().empty()) return "cannot be read";
  std::string text;
  std::string_view last_format;
  for (const v1::TargetSummary& target : part.targets()) {
    if (target.has_kernels() && target.kernels() == 0 && part.kernels() != 0) continue;
    const std::string_view name = target.target();
    const std::string_view format = name.substr(0, name.find("sm_"));
    const bool same = format == std::exchange(last_format, format);
    absl::StrAppend(&text,
                    text.empty() ? ""
                    : same       ? " "
                                 : "; ",
                    same ? name.substr(format.size()) : name);
  }
  return text;
}

class PageMaker {
 public:
  PageMaker(const v1::CheckReport& report, const std::vector<v1::Device>& devices, bool verbose)
      : report_(report), gpus_(devices), verbose_(verbose) {
    for (int device = 0; device < report.devices_size(); ++device) {
      for (const v1::PartCheck& part : report.devices(device).parts()) {
        checks_.try_emplace(part.part(), report.devices_size()).first->second[device] = &part;
      }
    }
    const bool any_kernels = std::ranges::any_of(report.parts(), HasKernels);
    for (const v1::PartSummary& part : report.parts()) {
      const bool shown = HasKernels(part) || !any_kernels || !part.error().empty();
      if (shown || checks_.contains(part.part())) parts_.push_back(&part);
    }
    std::ranges::stable_sort(parts_, std::less(), [](const v1::PartSummary* part) {
      return std::pair(part->nvidia(), part->nvidia() ? 0 : -int64_t{part->kernels()});
    });
    FindCommonFolder();
  }

  CheckPage Make() {
    page_.decision = report_.decision();
    AddTable();
    AddPartSections();
    if (report_.compared_with_baseline()) AddBaselineSection();
    AddClosingSection();
    return std::move(page_);
  }

 private:
  static bool HasKernels(const v1::PartSummary& part) {
    return part.kernels() != 0 || (!part.has_kernels() && part.error().empty());
  }

  void FindCommonFolder() {
    std::optional<std::string_view> common;
    for (const v1::PartSummary* part : parts_) {
      if (part->linked()) continue;
      const std::string_view path = part->path();
      common =
          path.substr(0, std::ranges::mismatch(path, common.value_or(path)).in1 - path.begin());
    }
    if (common.has_value()) page_.folder = common->substr(0, common->rfind('/') + 1);
  }

  std::string NameOf(const v1::PartSummary& part) const {
    return std::string(part.linked() ? part.path() : absl::StripPrefix(part.path(), page_.folder));
  }

  // What the table says of a part, after its name and its kernels.
  Row CellsOf(const v1::PartSummary& part) const {
    if (report_.devices().empty()) return {{TargetsText(part)}};
    Row cells(report_.devices_size(), {"-"});
    if (const auto checks = checks_.find(part.part()); checks != checks_.end()) {
      for (size_t i = 0; i < cells.size(); ++i) {
        if (checks->second[i] != nullptr) cells[i] = PartCell(*checks->second[i]);
      }
    }
    return cells;
  }

  void AddPartRows() {
    // Parts with the same cells.
    struct Group {
      Row cells;
      bool nvidia;
      std::vector<const v1::PartSummary*> parts;
    };
    std::vector<Group> groups;
    const bool merges = !verbose_ && parts_.size() > kRowsShown;
    for (const v1::PartSummary* part : parts_) {
      const bool beside_others = merges && part->nvidia() && !parts_.front()->nvidia();
      Row cells = CellsOf(*part);
      if (beside_others && report_.devices().empty()) cells[0].text = "--verbose lists them";
      const auto like = std::ranges::find_if(groups, [&](const Group& group) {
        return merges && group.nvidia == part->nvidia() && group.cells == cells;
      });
      (like != groups.end() ? *like : groups.emplace_back(cells, part->nvidia()))
          .parts.push_back(part);
    }
    for (const Group& group : groups) {
      const size_t most = group.nvidia ? 0 : kLikeRowsShown;
      const size_t own_rows = group.parts.size() > most + 1 ? most : group.parts.size();
      const auto add = [&](std::string name, std::string kernels) {
        Row& row = page_.table.emplace_back(Row{{std::move(name)}, {std::move(kernels)}});
        row.insert(row.end(), group.cells.begin(), group.cells.end());
      };
      for (const v1::PartSummary* part : std::span(group.parts).first(own_rows)) {
        const std::string kernels = part->has_kernels() ? StrCat(part->kernels()) : "?";
        add(NameOf(*part), part->nvidia() ? "NVIDIA's" : kernels);
      }
      if (const size_t others = group.parts.size() - own_rows; others != 0) {
        add(group.nvidia ? StrCat(others, " libraries") : StrCat("and ", others, " like these"),
            group.nvidia ? "NVIDIA's" : "");
      }
    }
  }

  void AddTable() {
    Row& heading = page_.table.emplace_back(Row{{"PART"}, {"KERNELS"}});
    if (report_.devices().empty()) heading.push_back({"TARGETS"});
    for (const std::string& name : gpus_.names()) heading.push_back({name});
    AddPartRows();
    if (report_.devices().empty()) return;
    Row& whole = page_.table.emplace_back(Row{{"VERDICT"}, {""}});
    for (const v1::DeviceCheck& device : report_.devices()) {
      const v1::Decision decision = device.verdict().decision();
      whole.push_back({std::string(DecisionName(decision)), decision});
    }
    page_.footnote = absl::StripSuffix(gpus_.Footnote(), "\n");
    if (gpus_.names().size() <= kMostGpuColumns || page_.table.size() > kMostPartColumns + 2)
      return;
    std::vector<Row> turned(page_.table[0].size());
    for (const Row& row : page_.table) {
      for (size_t i = 0; i < row.size(); ++i) turned[i].push_back(row[i]);
    }
    turned[0][0].text = "GPU";
    turned.erase(turned.begin() + 1);
    page_.table = std::move(turned);
  }

  // Gives each different result of `of` with the names of its GPUs, but for empty ones.
  template <typename Of>
  auto ByGpus(Of of) const {
    std::vector<std::pair<decltype(of(0)), std::string>> found;
    for (int device = 0; device < report_.devices_size(); ++device) {
      auto own = of(device);
      if (own.empty()) continue;
      const auto same =
          std::ranges::find_if(found, [&](const auto& each) { return each.first == own; });
      if (same == found.end()) {
        found.emplace_back(std::move(own), gpus_.name(device));
      } else {
        absl::StrAppend(&same->second, ", ", gpus_.name(device));
      }
    }
    return found;
  }

  void AddPartSections() {
    // The parts that decide come first, and those with mere warnings last.
    std::vector<const v1::PartSummary*> parts = parts_;
    std::ranges::stable_partition(parts, [&](const v1::PartSummary* part) {
      const auto checks = checks_.find(part->part());
      return checks != checks_.end() && std::ranges::any_of(checks->second, [](const auto* check) {
               return check != nullptr && check->counts() &&
                      check->decision() != v1::DECISION_ADMIT;
             });
    });
    size_t with_sections = 0;
    for (const v1::PartSummary* part : parts) {
      std::vector<CheckPage::Section> sections = SectionsOf(*part);
      if (sections.empty() || (++with_sections > kSectionsShown && !verbose_)) continue;
      page_.sections.insert(page_.sections.end(), sections.begin(), sections.end());
    }
    if (with_sections > kSectionsShown && !verbose_) {
      page_.sections.push_back(
          {"",
           {{StrCat("`check --verbose` tells of ",
                    Counted(with_sections - kSectionsShown, "more part"), ".")}}});
    }
  }

  std::vector<CheckPage::Section> SectionsOf(const v1::PartSummary& part) const {
    if (!part.error().empty())
      return {{NameOf(part), {{"unknown", "cannot be read: " + part.error()}}}};
    const auto checks = checks_.find(part.part());
    if (checks == checks_.end()) return {};
    const auto rows_on = [&](int device) {
      const v1::PartCheck* check = checks->second[device];
      // The table says all there is of a library that does not count and has no gap.
      const bool quiet =
          check == nullptr || (!check->counts() && check->gaps().empty() && !verbose_);
      return quiet ? Table() : GapRows(*check, verbose_);
    };
    std::vector<CheckPage::Section> sections;
    for (auto& [rows, gpus] : ByGpus(rows_on)) {
      sections.push_back({StrCat(NameOf(part), " on ", gpus), std::move(rows)});
    }
    return sections;
  }

  void AddBaselineSection() {
    Table rows;
    const size_t count = report_.regressions_size();
    const size_t shown = verbose_ ? count : std::min(count, kSectionsShown);
    for (size_t i = 0; i < shown; ++i) {
      std::ranges::copy(RegressionRows(report_.regressions(i), verbose_), std::back_inserter(rows));
    }
    if (shown < count)
      rows.push_back({"", StrCat("and ", count - shown, " more, which --verbose lists")});
    if (rows.empty()) rows.push_back({"nothing is worse"});
    page_.sections.push_back({"Against the baseline", std::move(rows)});
  }

  std::string ArchitecturesWith(v1::Support support) const {
    std::vector<std::string_view> names;
    for (const v1::ArchitectureSupport& row : report_.architectures()) {
      const Architecture known = ArchitectureOf(static_cast<int>(row.compute_capability()));
      // The Jetsons would be in every list of what is missing.
      if (row.support() == support && !(known.tegra && support == v1::SUPPORT_NONE)) {
        names.push_back(row.architecture());
      }
    }
    if (support != v1::SUPPORT_PARTLY || names.empty()) return absl::StrJoin(names, " ");
    return StrCat(absl::StrJoin(names, " "), " (--profile ", names[0], " says what is missing)");
  }

  // Where PTX or the GPU itself needs a newer driver than the workload does anywhere.
  void AddNewerDriverRows(Table* rows) const {
    const auto if_newer = [&](const v1::DriverNeed& need) {
      const bool newer =
          ParseVersion(need.cuda_version()) > ParseVersion(report_.oldest_driver().cuda_version());
      return newer ? DriverText(need) : "";
    };
    auto newer =
        ByGpus([&](int device) { return if_newer(report_.devices(device).oldest_driver()); });
    for (const v1::ArchitectureSupport& row : report_.architectures()) {
      const std::string text = if_newer(row.oldest_driver());
      if (text.empty() || row.support() == v1::SUPPORT_NONE) continue;
      if (newer.empty() || newer.back().first != text) {
        newer.emplace_back(text, row.architecture());
      } else {
        absl::StrAppend(&newer.back().second, " ", row.architecture());
      }
    }
    for (const auto& [text, where] : newer) rows->push_back({"", StrCat("on ", where, ": ", text)});
  }

  void AddClosingSection() {
    Table rows;
    for (const auto& [support, label] : {std::pair(v1::SUPPORT_NATIVE, "Native code"),
                                         {v1::SUPPORT_JIT, "Through the JIT"},
                                         {v1::SUPPORT_PARTLY, "Only in part"},
                                         {v1::SUPPORT_NONE, "No code"}}) {
      if (std::string names = ArchitecturesWith(support); !names.empty())
        rows.push_back({label, names});
    }
    rows.push_back({"Oldest driver", DriverText(report_.oldest_driver())});
    AddNewerDriverRows(&rows);
    const auto own_note = [&](int device) {
      const v1::DeviceCheck& check = report_.devices(device);
      return check.parts().empty() ? check.verdict().reason() : absl::StrJoin(check.notes(), "; ");
    };
    for (const auto& [note, gpus] : ByGpus(own_note)) {
      rows.push_back({"Note", Printable(StrCat("on ", gpus, ", ", note))});
    }
    for (const std::string& note : report_.notes()) rows.push_back({"Note", note});
    page_.sections.push_back({"", std::move(rows)});
  }

  const v1::CheckReport& report_;
  const GpuNotes gpus_;
  const bool verbose_;
  // Those that are shown: the one with most kernels first, and NVIDIA's last.
  std::vector<const v1::PartSummary*> parts_;
  // By part, and then by device. Null where the device does not list it.
  std::map<uint32_t, std::vector<const v1::PartCheck*>> checks_;
  CheckPage page_;
};

}  // namespace

CheckPage MakeCheckPage(const v1::CheckReport& report, const std::vector<v1::Device>& devices,
                        bool verbose) {
  return PageMaker(report, devices, verbose).Make();
}

}  // namespace launchgate::cli
