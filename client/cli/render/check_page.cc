#include "client/cli/render/check_page.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <ranges>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "client/cli/render/check_table.h"
#include "client/cli/render/gap_lines.h"
#include "client/cli/render/verdict.h"
#include "lib/base/architectures.h"
#include "lib/base/text.h"

namespace launchgate::cli {
namespace {

using absl::StrCat;
using Section = CheckPage::Section;

// Findings fill the page up to this many lines.
constexpr size_t kScreenLines = 58;
constexpr size_t kLeastFindingsShown = 3;
constexpr size_t kChangesShown = 4;
constexpr size_t kNamesShown = 3;

size_t LinesOf(const Section& section) {
  return 1 + (section.heading.empty() ? 0 : 1) + section.rows.size();
}

class PageMaker {
 public:
  PageMaker(const v1::CheckReport& report, const std::vector<v1::Device>& devices, bool verbose)
      : report_(report), gpus_(devices), verbose_(verbose) {
    for (const v1::PartSummary& part : report.parts()) parts_[part.part()] = &part;
  }

  CheckPage Make() {
    page_.headline = Headline();
    AddCheckTable(report_, gpus_, verbose_, &page_);
    if (report_.compared_with_baseline()) AddBaselineSection();
    Section closing = ClosingSection();
    AddFindingSections(LinesOf(closing));
    page_.sections.push_back(std::move(closing));
    return std::move(page_);
  }

 private:
  std::string Headline() const {
    std::vector<std::string> pieces;
    for (const v1::Decision decision :
         {v1::DECISION_REJECT, v1::DECISION_UNKNOWN, v1::DECISION_ADMIT}) {
      const auto count = std::ranges::count(report_.devices(), decision, [](const auto& device) {
        return device.verdict().decision();
      });
      if (count == 0) continue;
      pieces.push_back(StrCat(DecisionName(decision), count == report_.devices_size()
                                                          ? ""
                                                          : " on " + Counted(count, "GPU")));
    }
    std::string text = absl::StrJoin(pieces, ", ");
    if (!report_.compared_with_baseline()) return text;
    const bool only_elsewhere = !report_.devices().empty() &&
                                std::ranges::all_of(report_.regressions(), [](const auto& each) {
                                  return each.devices().empty();
                                });
    return StrCat(text, text.empty() ? "" : "; ",
                  report_.regressions().empty()
                      ? "no regression"
                      : StrCat(Counted(report_.regressions_size(), "regression"),
                               only_elsewhere ? " on other GPUs" : ""));
  }

  // "l4, h100-sxm", or "every GPU".
  std::string GpuNames(const auto& devices) const {
    if (std::cmp_equal(devices.size(), report_.devices_size()) && devices.size() > 2)
      return "every GPU";
    return absl::StrJoin(devices, ", ", [&](std::string* text, uint32_t device) {
      *text += absl::StripSuffix(gpus_.name(device), "*");
    });
  }

  // Gives each different text of `texts_of` with the positions of its GPUs, but for empty ones.
  auto ByGpus(auto texts_of) const {
    std::vector<std::pair<std::string, std::vector<uint32_t>>> found;
    for (int device = 0; device < report_.devices_size(); ++device) {
      for (const std::string& text : texts_of(report_.devices(device))) {
        if (text.empty()) continue;
        const auto same =
            std::ranges::find(found, text, [](const auto& each) { return each.first; });
        (same != found.end() ? *same : found.emplace_back(text, 0)).second.push_back(device);
      }
    }
    return found;
  }

  // "torch 2.5.1 (libtorch_cuda.so)"; or several packages; or parts that are in no package.
  std::string SubjectOf(const v1::Finding& finding) const {
    if (finding.has_container_image()) {
      return "Starting " +
             report_.container_images(static_cast<int>(finding.container_image())).path();
    }
    std::vector<std::string> names;
    const auto first_of = [&](size_t shown) {
      return FirstOf(
          std::span(names).first(verbose_ ? names.size() : std::min(shown, names.size())),
          names.size());
    };
    const bool in_one_package =
        finding.packages_size() == 1 && std::ranges::all_of(finding.parts(), [&](uint32_t part) {
          return parts_.at(part)->has_package();
        });
    if (!in_one_package) names.assign(finding.packages().begin(), finding.packages().end());
    for (const uint32_t number : finding.parts()) {
      const v1::PartSummary& part = *parts_.at(number);
      if (in_one_package) {
        names.push_back(verbose_ ? PartName(part, page_)
                                 : std::filesystem::path(part.path()).filename().string());
      } else if (!part.has_package()) {
        names.push_back(PartName(part, page_));
      }
    }
    return in_one_package ? StrCat(finding.packages(0), " (", first_of(1), ")")
                          : first_of(kNamesShown);
  }

  // With no GPU there are no findings, and only a part that cannot be read has a section.
  std::vector<Section> FindingSections() const {
    std::vector<Section> sections;
    for (const v1::PartSummary& part : report_.parts()) {
      if (part.error().empty() || !report_.devices().empty()) continue;
      sections.push_back({PartName(part, page_), {{"unknown", "cannot be read: " + part.error()}}});
    }
    for (const v1::Finding& finding : report_.findings()) {
      if (finding.minor() && !verbose_) continue;
      std::string heading = StrCat(SubjectOf(finding), " on ", GpuNames(finding.devices()));
      // Each container runtime may have a gap of its own.
      if (!finding.has_container_image() || sections.empty() ||
          sections.back().heading != heading) {
        sections.push_back({std::move(heading), {}});
      }
      std::ranges::move(FindingRows(finding, verbose_), std::back_inserter(sections.back().rows));
    }
    return sections;
  }

  void AddFindingSections(size_t closing_lines) {
    // With the folder, the footnote, and the line that counts what is left out.
    size_t lines = page_.table.size() + 4 + closing_lines;
    for (const Section& section : page_.sections) lines += LinesOf(section);
    std::vector<Section> sections = FindingSections();
    size_t shown = 0;
    for (Section& section : sections) {
      lines += LinesOf(section);
      if (lines > kScreenLines && shown >= kLeastFindingsShown && !verbose_) break;
      page_.sections.push_back(std::move(section));
      ++shown;
    }
    if (shown == sections.size()) return;
    page_.sections.push_back({"",
                              {{StrCat("`check --verbose` tells of ",
                                       Counted(sections.size() - shown, "more gap"), ".")}}});
  }

  void AddBaselineSection() {
    Table rows;
    if (report_.regressions().empty() && report_.accepted_regressions().empty()) {
      rows.push_back({"", "nothing is worse"});
    }
    const auto add = [&](std::string_view label, const auto& changes, bool with_kernels) {
      const size_t count = changes.size();
      const size_t shown = verbose_ ? count : std::min(count, kChangesShown);
      for (const v1::Regression& change : changes | std::views::take(shown)) {
        std::ranges::copy(ChangeRows(label, change, with_kernels || verbose_, verbose_),
                          std::back_inserter(rows));
      }
      if (shown < count)
        rows.push_back({"", StrCat("and ", count - shown, " more, which --verbose lists")});
    };
    add("worse", report_.regressions(), /*with_kernels=*/true);
    add("accepted", report_.accepted_regressions(), /*with_kernels=*/false);
    add("better", report_.gains(), /*with_kernels=*/false);
    page_.sections.push_back({"Against the baseline " + report_.baseline(), std::move(rows)});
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
    std::vector<std::pair<std::string, std::string>> newer;
    for (const auto& [text, devices] : ByGpus([&](const v1::DeviceCheck& check) {
           // The table shows a GPU's driver, and a gap says if that is too old for the GPU itself.
           const bool is_told =
               check.oldest_driver().path().empty() && !check.driver().cuda_version().empty();
           return std::array{is_told ? "" : if_newer(check.oldest_driver())};
         })) {
      newer.emplace_back(text, GpuNames(devices));
    }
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

  // One line for each container image. An index stands for its platforms.
  void AddDigestRows(Table* rows) const {
    std::set<std::string_view> paths;
    for (const v1::ContainerImage& image : report_.container_images()) paths.insert(image.path());
    std::set<std::string> shown;
    for (const v1::ContainerImage& image : report_.container_images()) {
      const std::string& digest =
          image.index_digest().empty() ? image.digest() : image.index_digest();
      const std::string text = paths.size() > 1 ? StrCat(digest, " ", image.path()) : digest;
      if (!digest.empty() && (verbose_ || shown.size() < kNamesShown) &&
          shown.insert(text).second) {
        rows->push_back({"Image digest", text});
      }
    }
  }

  // One line, for the GPU that has most to compile.
  void AddJitRow(Table* rows) const {
    std::vector<uint32_t> devices;
    std::set<std::pair<uint64_t, uint64_t>> sums;
    for (int device = 0; device < report_.devices_size(); ++device) {
      uint64_t bytes = 0;
      uint64_t kernels = 0;
      for (const v1::PartCheck& part : report_.devices(device).parts()) {
        bytes += part.counts() ? part.jit_bytes() : 0;
        kernels += part.counts() ? part.jit_kernels() : 0;
      }
      if (bytes == 0) continue;
      devices.push_back(device);
      sums.emplace(bytes, kernels);
    }
    if (sums.empty()) return;
    rows->push_back({"JIT", StrCat("on ", GpuNames(devices), ": ", sums.size() > 1 ? "up to " : "",
                                   JitText(sums.rbegin()->second, sums.rbegin()->first))});
  }

  void AddMinorWarningsRow(Table* rows) const {
    size_t count = 0;
    std::vector<std::string> examples;
    for (const v1::Finding& finding : report_.findings()) {
      if (!finding.minor() || verbose_) continue;
      ++count;
      if (finding.kernel_titles().empty() || examples.size() == 2) continue;
      const std::string_view title = finding.kernel_titles(0);
      const std::string_view qualified = title.substr(0, title.find('<'));
      const std::string name = Printable(qualified.substr(qualified.rfind(':') + 1), 32);
      if (std::ranges::count(examples, name) == 0) examples.push_back(name);
    }
    if (count == 0) return;
    rows->push_back(
        {"By design", StrCat(Counted(count, "gap"),
                             examples.empty() ? "" : ", as in " + absl::StrJoin(examples, " and "),
                             ", which `check --verbose` lists")});
  }

  Section ClosingSection() const {
    Table rows;
    for (const auto& [support, label] : {std::pair(v1::SUPPORT_NATIVE, "Native code"),
                                         {v1::SUPPORT_JIT, "Through the JIT"},
                                         {v1::SUPPORT_PARTLY, "Only in part"},
                                         {v1::SUPPORT_NONE, "No code"}}) {
      if (std::string names = ArchitecturesWith(support); !names.empty())
        rows.push_back({label, names});
    }
    AddMinorWarningsRow(&rows);
    AddJitRow(&rows);
    rows.push_back({"Oldest driver", DriverText(report_.oldest_driver())});
    AddNewerDriverRows(&rows);
    AddDigestRows(&rows);
    const auto own_notes = [](const v1::DeviceCheck& check) {
      return check.parts().empty() && check.start_ups().empty()
                 ? std::vector{check.verdict().reason()}
                 : std::vector(check.notes().begin(), check.notes().end());
    };
    for (const auto& [note, devices] : ByGpus(own_notes)) {
      const bool everywhere = std::cmp_equal(devices.size(), report_.devices_size());
      rows.push_back(
          {"Note", Printable(everywhere ? note : StrCat("on ", GpuNames(devices), ", ", note))});
    }
    for (const std::string& note : report_.notes()) rows.push_back({"Note", note});
    return {"", std::move(rows)};
  }

  const v1::CheckReport& report_;
  const GpuNotes gpus_;
  const bool verbose_;
  // By their index in the workload.
  std::map<uint32_t, const v1::PartSummary*> parts_;
  CheckPage page_;
};

}  // namespace

CheckPage MakeCheckPage(const v1::CheckReport& report, const std::vector<v1::Device>& devices,
                        bool verbose) {
  return PageMaker(report, devices, verbose).Make();
}

}  // namespace launchgate::cli
