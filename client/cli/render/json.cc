#include "client/cli/render/json.h"

#include <nlohmann/json.hpp>

#include "client/cli/render/placement.h"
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

}  // namespace

std::string JsonLine(const google::protobuf::Message& message) { return ToJson(message) + "\n"; }

std::string LaunchJson(const v1::Workload& workload, const v1::LaunchResult& result) {
  const v1::Part& part = workload.parts(result.part());
  if (part.kind() != v1::PART_KIND_TRITON_KERNEL) return JsonLine(result.verdict());
  return WithVerdict({{"module", part.path()}}, result.verdict());
}

std::string LoadJson(const v1::Workload& workload, const v1::LoadResult& load) {
  const v1::Part& part = workload.parts(load.part());
  Json reasons = Json::array();
  for (const v1::ReasonCount& entry : load.reasons()) {
    reasons.push_back({{"fatbins", entry.fatbins()}, {"reason", entry.reason()}});
  }
  return WithVerdict({{"module", part.path()},
                      {"fatbins", part.fatbin_count()},
                      {"images", part.image_count()},
                      {"fatbins_that_load", load.fatbins_that_load()},
                      {"fatbins_that_fail", load.fatbins_that_fail()},
                      {"fatbins_unknown", load.fatbins_unknown()},
                      {"reasons", reasons}},
                     load.verdict());
}

std::string PlacementJson(const Placement& placement) {
  Json object = {{"name", Printable(NodeName(placement))},
                 {"address", Printable(placement.address)},
                 {"pool", placement.is_pool},
                 {"decision", v1::Decision_Name(placement.decision)}};
  for (const auto& [key, text] : {std::pair{"reason", placement.reason},
                                  {"warning", placement.warning},
                                  {"fingerprint", placement.node.fingerprint()},
                                  {"gpus", GpusText(placement)}}) {
    if (!text.empty()) object[key] = Printable(text);
  }
  if (placement.occupancy.has_value()) object["occupancy"] = *placement.occupancy;
  if (placement.free_memory_bytes.has_value())
    object["free_memory_bytes"] = *placement.free_memory_bytes;
  return Line(object);
}

std::string HealthJson(std::string_view status) { return Line({{"status", status}}); }

}  // namespace launchgate::cli
