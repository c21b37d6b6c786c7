// Reads a file of Kubernetes objects.

#include "launchgate/node_list.h"

#include "absl/strings/ascii.h"
#include "client/fleet/kubernetes/objects.h"
#include "client/fleet/site/yaml.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/base/text_file.h"
#include "lib/workload/image/json_values.h"

namespace launchgate {
namespace {

using nlohmann::json;

// Returns whether the object is one of Kubernetes'.
bool AddObject(const json& object, ClusterObjects* objects) {
  // The items of a NodeList or a PodList, as the API server sends them, have no kind.
  std::string kind = TextOf(MemberOf(object, "kind"));
  if (kind.empty() && MemberOf(MemberOf(object, "spec"), "containers").is_array()) kind = "Pod";
  if (kind.empty() && MemberOf(MemberOf(object, "status"), "nodeInfo").is_object()) kind = "Node";
  if (kind == "Node") objects->nodes.push_back(NodeOfJson(object));
  if (kind == "Pod") {
    Pod pod = PodOfJson(object);
    if (!pod.containers.empty()) objects->pods.push_back(std::move(pod));
  }
  return !kind.empty() || MemberOf(object, "items").is_array();
}

// A large cluster's list would take gigabytes as one tree, so each item is dropped once it is read.
bool AddJson(const std::string& text, ClusterObjects* objects) {
  bool in_items = false;
  const auto on_event = [&](int depth, json::parse_event_t event, const json& value) {
    if (depth == 1 && event == json::parse_event_t::key) in_items = value == "items";
    if (!in_items || depth != 2 || event != json::parse_event_t::object_end) return true;
    AddObject(value, objects);
    return false;
  };
  return AddObject(json::parse(text, on_event), objects);
}

bool AddYaml(const std::string& text, ClusterObjects* objects) {
  bool any = false;
  for (const YAML::Node& document : ReadYaml(text)) {
    const json object = JsonOfYaml(document);
    any |= AddObject(object, objects);
    for (const json& item : ItemsOf(MemberOf(object, "items"))) AddObject(item, objects);
  }
  return any;
}

}  // namespace

absl::StatusOr<ClusterObjects> ReadClusterObjects(const std::string& path) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path));
  ClusterObjects objects;
  std::string why = "it holds no Kubernetes object; give what `kubectl get ... -o json` prints";
  try {
    const bool is_json = absl::StripLeadingAsciiWhitespace(text).starts_with('{');
    if (is_json ? AddJson(text, &objects) : AddYaml(text, &objects)) return objects;
  } catch (const std::exception& error) {
    why = Printable(error.what(), 300);
  }
  return absl::InvalidArgumentError(absl::StrCat(InputName(path), ": ", why));
}

}  // namespace launchgate
