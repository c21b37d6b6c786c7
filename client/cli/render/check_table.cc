#include "client/cli/render/check_table.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/cli/render/verdict.h"
#include "lib/base/text.h"
#include "lib/check/container_check.h"
#include "lib/check/packages.h"
#include "lib/check/roles.h"

namespace launchgate::cli {
namespace {

using absl::StrCat;
using Cell = CheckPage::Cell;
using Row = std::vector<Cell>;

// With more rows than this, those that have the same cells become one.
constexpr size_t kRowsShown = 12;
constexpr size_t kMostOwnRows = 5;

Cell DecisionCell(v1::Decision decision) { return {std::string(DecisionName(decision)), decision}; }

Cell AdmitCell(bool jit) { return {jit ? "JIT" : "ok", v1::DECISION_ADMIT}; }

Cell PartCell(const v1::PartCheck* part) {
  if (part == nullptr || part->no_evidence()) return {"-"};
  if (part->decision() == v1::DECISION_ADMIT) return AdmitCell(part->jit_bytes() != 0);
  return part->counts() ? DecisionCell(part->decision()) : Cell{"warning", v1::DECISION_UNKNOWN};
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

bool HasKernels(const v1::PartSummary& part) {
  return part.kernels() != 0 || (!part.has_kernels() && part.error().empty());
}

std::string DriverCell(const v1::DriverVersion& driver) {
  if (!driver.version().empty()) return Printable(driver.version(), 20);
  return driver.cuda_version().empty() ? "any" : "CUDA " + Printable(driver.cuda_version(), 10);
}

// A package, or a part that is in none.
struct Owner {
  std::string name;
  bool is_package = false;
  // The one with most kernels first.
  std::vector<const v1::PartSummary*> parts;
};

class TableMaker {
 public:
  TableMaker(const v1::CheckReport& report, bool verbose, CheckPage* page)
      : report_(report), verbose_(verbose), page_(*page) {
    for (int device = 0; device < report.devices_size(); ++device) {
      for (const v1::PartCheck& part : report.devices(device).parts()) {
        checks_.try_emplace(part.part(), report.devices_size()).first->second[device] = &part;
      }
      for (const v1::PackageCheck& package : report.devices(device).packages()) {
        package_decisions_[{PackageTitle(package.package()), device}] = package.decision();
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
    std::set<std::string_view> processors;
    for (const v1::PartSummary* part : parts_) {
      if (part->has_container_image()) processors.insert(part->processor());
    }
    processors.erase("");
    page_.names_processors = processors.size() > 1;
  }

  void Make(const GpuNotes& gpus) {
    const std::vector<Owner> owners = Owners();
    const bool any_package = std::ranges::any_of(owners, &Owner::is_package);
    const bool lists_parts = verbose_ || (report_.devices().empty() && parts_.size() <= kRowsShown);
    Row& heading = page_.table.emplace_back(Row{{any_package ? "PACKAGE" : "PART"}, {"KERNELS"}});
    if (report_.devices().empty()) {
      heading.push_back({lists_parts || !any_package ? "TARGETS" : "TARGETS OF THE LARGEST PART"});
    }
    for (const std::string& name : gpus.names()) heading.push_back({name});
    std::vector<Row> rows;
    for (const Owner& owner : owners) AddRows(owner, lists_parts, &rows);
    if (!lists_parts && rows.size() > kRowsShown) rows = MergeLikeRows(rows);
    page_.table.insert(page_.table.end(), rows.begin(), rows.end());
    if (!report_.devices().empty()) AddRowsOfTheWhole(gpus);
  }

 private:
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

  std::vector<Owner> Owners() const {
    std::vector<Owner> owners;
    std::map<std::string, size_t> packages;
    for (const v1::PartSummary* part : parts_) {
      const auto [entry, is_new] =
          packages.try_emplace(PackageTitle(part->package()), owners.size());
      if (entry->first.empty()) {
        owners.push_back({PartName(*part, page_), false, {part}});
      } else if (is_new) {
        owners.push_back({entry->first, true, {part}});
      } else {
        owners[entry->second].parts.push_back(part);
      }
    }
    return owners;
  }

  // Null where the device does not list the part.
  const v1::PartCheck* CheckOf(const v1::PartSummary& part, int device) const {
    const auto checks = checks_.find(part.part());
    return checks != checks_.end() ? checks->second[device] : nullptr;
  }

  static std::string KernelsText(std::span<const v1::PartSummary* const> parts) {
    if (parts.front()->nvidia()) return "NVIDIA's";
    if (!parts.front()->has_kernels()) return "?";
    size_t kernels = 0;
    // A package counts once, though several container images may have it.
    for (const v1::PartSummary* part : parts) {
      if (!part->nvidia() && part->container_image() == parts.front()->container_image())
        kernels += part->kernels();
    }
    return StrCat(kernels);
  }

  Row PartRow(const v1::PartSummary* part, std::string name) const {
    Row row = {{std::move(name)}, {KernelsText({&part, 1})}};
    if (report_.devices().empty()) row.push_back({TargetsText(*part)});
    for (int device = 0; device < report_.devices_size(); ++device) {
      row.push_back(PartCell(CheckOf(*part, device)));
    }
    return row;
  }

  Cell PackageCell(const Owner& package, int device) const {
    const auto found = package_decisions_.find({package.name, device});
    const v1::Decision decision =
        found != package_decisions_.end() ? found->second : v1::DECISION_UNSPECIFIED;
    if (decision == v1::DECISION_REJECT || decision == v1::DECISION_UNKNOWN) {
      return DecisionCell(decision);
    }
    // Where no part counts, the worst part speaks for the package.
    Cell cell = PartCell(nullptr);
    for (const v1::PartSummary* part : package.parts) {
      const v1::PartCheck* check = CheckOf(*part, device);
      if (check == nullptr || (decision == v1::DECISION_ADMIT && !check->counts())) continue;
      Cell own = PartCell(check);
      if (own.decision == v1::DECISION_UNKNOWN) return own;
      if (cell.decision == v1::DECISION_UNSPECIFIED || check->jit_bytes() != 0)
        cell = std::move(own);
    }
    return cell;
  }

  void AddRows(const Owner& owner, bool lists_parts, std::vector<Row>* rows) const {
    if (!owner.is_package) return rows->push_back(PartRow(owner.parts.front(), owner.name));
    Row& row = rows->emplace_back(Row{{owner.name}, {KernelsText(owner.parts)}});
    if (report_.devices().empty()) {
      row.push_back({lists_parts ? "" : TargetsText(*owner.parts.front())});
    }
    for (int device = 0; device < report_.devices_size(); ++device) {
      row.push_back(PackageCell(owner, device));
    }
    if (!lists_parts) return;
    for (const v1::PartSummary* part : owner.parts) {
      rows->push_back(PartRow(part, "  " + PartName(*part, page_)));
    }
  }

  // Each row with the number of rows that it stands for. The first `own_rows` are not merged.
  static std::vector<std::pair<Row, size_t>> GroupRows(const std::vector<Row>& rows,
                                                       size_t own_rows) {
    std::vector<std::pair<Row, size_t>> groups;
    for (const Row& row : rows) {
      const auto like = std::ranges::find_if(
          groups.begin() + static_cast<ptrdiff_t>(std::min(own_rows, groups.size())), groups.end(),
          [&](const auto& group) {
            return std::ranges::equal(std::span(group.first).subspan(kNameColumns),
                                      std::span(row).subspan(kNameColumns));
          });
      ++(like != groups.end() ? *like : groups.emplace_back(row, 0)).second;
    }
    return groups;
  }

  // The largest keep their own rows while there is room. Where merging all leaves too many, the
  // rows with a reject or an unknown stay.
  static std::vector<Row> MergeLikeRows(const std::vector<Row>& rows) {
    size_t own_rows = kMostOwnRows;
    auto groups = GroupRows(rows, own_rows);
    while (groups.size() > kRowsShown && own_rows != 0) groups = GroupRows(rows, --own_rows);
    if (groups.size() > kRowsShown) {
      std::ranges::stable_partition(groups, [](const auto& group) {
        return std::ranges::any_of(group.first, [](const Cell& cell) {
          return cell == DecisionCell(v1::DECISION_REJECT) ||
                 cell == DecisionCell(v1::DECISION_UNKNOWN);
        });
      });
    }
    std::vector<Row> merged;
    size_t left_out = 0;
    for (auto& [row, count] : groups) {
      if (merged.size() == kRowsShown) {
        left_out += count;
        continue;
      }
      if (count > 1) row[0].text = FirstOf({&row[0].text, 1}, count);
      if (count > 1) row[1].text = "";
      merged.push_back(std::move(row));
    }
    if (left_out != 0) {
      merged.emplace_back(rows.front().size())[0].text = StrCat("and ", left_out, " more");
    }
    return merged;
  }

  Cell BaselineCell(uint32_t device) const {
    const auto any_here = [&](const auto& changes) {
      return std::ranges::any_of(changes, [&](const v1::Regression& change) {
        return std::ranges::count(change.devices(), device) != 0;
      });
    };
    if (any_here(report_.regressions())) return {"worse", v1::DECISION_REJECT};
    if (any_here(report_.accepted_regressions())) return {"accepted", v1::DECISION_ADMIT};
    return {any_here(report_.gains()) ? "better" : "same", v1::DECISION_ADMIT};
  }

  void AddRowsOfTheWhole(const GpuNotes& gpus) {
    const auto add_row = [&](const char* name, auto cell_of) {
      Row& row = page_.table.emplace_back(Row{{name}, {""}});
      for (int device = 0; device < report_.devices_size(); ++device)
        row.push_back(cell_of(device));
    };
    if (std::ranges::any_of(report_.devices(), [](const v1::DeviceCheck& device) {
          return WorstStartUp(device) != v1::DECISION_ADMIT;
        })) {
      add_row("START-UP", [&](int i) {
        const v1::Decision worst = WorstStartUp(report_.devices(i));
        return worst == v1::DECISION_ADMIT ? AdmitCell(/*jit=*/false) : DecisionCell(worst);
      });
    }
    add_row("DRIVER", [&](int i) { return Cell{DriverCell(report_.devices(i).driver())}; });
    add_row("VERDICT",
            [&](int i) { return DecisionCell(report_.devices(i).verdict().decision()); });
    if (report_.compared_with_baseline())
      add_row("BASELINE", [&](int i) { return BaselineCell(i); });
    page_.footnote = absl::StripSuffix(gpus.Footnote(), "\n");
    if (std::ranges::any_of(report_.devices(), [](const v1::DeviceCheck& device) {
          return device.driver().cuda_version().empty();
        })) {
      absl::StrAppend(&page_.footnote, page_.footnote.empty() ? "" : " ",
                      "\"any\" assumes a new enough driver: give --driver-cuda-version.");
    }
  }

  const v1::CheckReport& report_;
  const bool verbose_;
  CheckPage& page_;
  // Those that are shown: the one with most kernels first, and NVIDIA's last.
  std::vector<const v1::PartSummary*> parts_;
  // By part, and then by device.
  std::map<uint32_t, std::vector<const v1::PartCheck*>> checks_;
  // By a package's title and a device.
  std::map<std::pair<std::string, int>, v1::Decision> package_decisions_;
};

}  // namespace

void AddCheckTable(const v1::CheckReport& report, const GpuNotes& gpus, bool verbose,
                   CheckPage* page) {
  TableMaker(report, verbose, page).Make(gpus);
}

std::string PartName(const v1::PartSummary& part, const CheckPage& page) {
  const bool with_processor = page.names_processors && !part.processor().empty();
  return StrCat(part.linked() ? part.path() : absl::StripPrefix(part.path(), page.folder),
                with_processor ? StrCat(" (", part.processor(), ")") : "");
}

}  // namespace launchgate::cli
