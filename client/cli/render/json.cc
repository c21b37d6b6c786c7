#include "client/cli/render/json.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "lib/base/json.h"
#include "lib/base/text.h"

namespace launchgate::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string Line(const Json& object) { return object.dump() + "\n"; }

std::string WithVerdict(Json object, const v1::Verdict& verdict) {
  object.update(Json::parse(ToJson(verdict)));
  return Line(object);
}

// The parts that the counts of fatbins are about: a program's own, unless it has none.
std::map<uint32_t, const v1::PartSummary*> CountedParts(const v1::CheckReport& check) {
  const bool has_own = std::ranges::any_of(check.parts(), [](const v1::PartSummary& part) {
    return !part.linked() && part.fatbins() != 0;
  });
  std::map<uint32_t, const v1::PartSummary*> parts;
  for (const v1::PartSummary& part : check.parts()) {
    if (!has_own || !part.linked()) parts[part.part()] = &part;
  }
  return parts;
}

Json Holdings(std::string_view path, const v1::Report& report, int device) {
  uint64_t fatbins = 0;
  uint64_t images = 0;
  for (const auto& [number, part] : CountedParts(report.check())) {
    fatbins += part->fatbins();
    images += part->images();
  }
  Json object = {{"module", Printable(path)}, {"fatbins", fatbins}, {"images", images}};
  // Inspections go part by part, and then device by device.
  const int stride = std::max(report.check().devices_size(), 1);
  for (int i = device; i < report.inspections_size(); i += stride) {
    Json part = Json::parse(ToJson(report.check().parts(i / stride)));
    part["kernel_list"] = Json::parse(ToJson(report.inspections(i).inspection().module()))
                              .value("kernels", Json::array());
    object["parts"].push_back(std::move(part));
  }
  return object;
}

Json FatbinOutcomes(const v1::CheckReport& check, const v1::DeviceCheck& device) {
  const auto counted = CountedParts(check);
  uint64_t load = 0;
  uint64_t fail = 0;
  uint64_t unknown = 0;
  Json reasons = Json::array();
  for (const v1::PartCheck& part : device.parts()) {
    if (!counted.contains(part.part())) continue;
    load += part.fatbins_that_load();
    fail += part.fatbins_that_fail();
    unknown += part.fatbins_unknown();
    for (const v1::ReasonCount& entry : part.reasons()) {
      reasons.push_back({{"fatbins", entry.fatbins()}, {"reason", entry.reason()}});
    }
  }
  return {{"fatbins_that_load", load},
          {"fatbins_that_fail", fail},
          {"fatbins_unknown", unknown},
          {"reasons", reasons}};
}

}  // namespace

std::string JsonLine(const google::protobuf::Message& message) { return ToJson(message) + "\n"; }

std::string LaunchJson(const v1::Workload& workload, const v1::LaunchResult& result) {
  const v1::Part& part = workload.parts(result.part());
  if (part.kind() != v1::PART_KIND_TRITON_KERNEL) return JsonLine(result.verdict());
  return WithVerdict({{"module", part.path()}}, result.verdict());
}

std::string LoadJson(std::string_view path, const v1::Report& report) {
  const v1::CheckReport& check = report.check();
  if (check.devices().empty()) return Line(Holdings(path, report, 0));
  std::string lines;
  for (const v1::DeviceCheck& device : check.devices()) {
    for (const v1::PartCheck& part : device.parts()) {
      if (part.has_launch_verdict())
        lines += WithVerdict({{"module", part.path()}}, part.launch_verdict());
    }
  }
  for (int i = 0; i < check.devices_size(); ++i) {
    Json object = Holdings(path, report, i);
    object.update(FatbinOutcomes(check, check.devices(i)));
    lines += WithVerdict(std::move(object), check.devices(i).verdict());
  }
  return lines;
}

std::string HealthJson(std::string_view status) { return Line({{"status", status}}); }

}  // namespace launchgate::cli
