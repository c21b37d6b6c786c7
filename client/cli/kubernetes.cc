#include "client/cli/kubernetes.h"

#include <yaml-cpp/yaml.h>

#include <set>
#include <stdexcept>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "lib/base/text.h"

namespace launchgate::cli {
namespace {

using absl::StrAppend;
using absl::StrCat;
using YAML::Node;

// yaml-cpp's tags for a scalar that was quoted, and for one that was not.
constexpr const char* kQuoted = "!";
constexpr const char* kPlain = "?";

bool RefusesForNow(const Placement& placement) {
  return placement.fingerprint_fits && placement.decision != v1::DECISION_ADMIT;
}

Node Quoted(const std::string& text) {
  Node node(Printable(text));
  node.SetTag(kQuoted);
  return node;
}

Node Requirement(const char* key, const char* relation, const std::set<std::string>& values) {
  Node requirement;
  requirement["key"] = key;
  requirement["operator"] = relation;
  for (const std::string& value : values) requirement["values"].push_back(Quoted(value));
  return requirement;
}

// parent[key], which is made if it is absent or null.
Node Child(Node parent, const char* key, YAML::NodeType::value type) {
  if (!parent[key].IsDefined() || parent[key].IsNull()) parent[key] = Node(type);
  if (parent[key].Type() != type) {
    throw std::invalid_argument(
        StrCat(key, " is not a ", type == YAML::NodeType::Map ? "mapping" : "list"));
  }
  return parent[key];
}

class Affinity {
 public:
  explicit Affinity(std::span<const Placement> placements) {
    for (const Placement& placement : placements) {
      if (placement.decision == v1::DECISION_ADMIT) accepted_.insert(placement.node.fingerprint());
    }
    for (const Placement& placement : placements) {
      if (RefusesForNow(placement) && accepted_.contains(placement.node.fingerprint()) &&
          !placement.node.node_name().empty()) {
        excluded_.insert(placement.node.node_name());
      }
    }
  }

  // Terms are alternatives, so each of them gets every requirement.
  void AddTo(const Node& pod_spec) const {
    using Type = YAML::NodeType;
    const Node node_affinity =
        Child(Child(pod_spec, "affinity", Type::Map), "nodeAffinity", Type::Map);
    Node terms =
        Child(Child(node_affinity, "requiredDuringSchedulingIgnoredDuringExecution", Type::Map),
              "nodeSelectorTerms", Type::Sequence);
    const bool had_terms = terms.size() != 0;
    if (!had_terms) terms.push_back(Node(Type::Map));
    for (const Node& term : terms) {
      // An empty term matches no node, and must not begin to.
      if (had_terms && !Selects(term)) continue;
      Node expressions = Child(term, "matchExpressions", Type::Sequence);
      expressions.push_back(Requirement("launchgate.io/fingerprint", "In", accepted_));
      expressions.push_back(Requirement("launchgate.io/ready", "In", {"true"}));
      // The API server allows a field's requirement only one value.
      for (const std::string& name : excluded_) {
        Child(term, "matchFields", Type::Sequence)
            .push_back(Requirement("metadata.name", "NotIn", {name}));
      }
    }
  }

 private:
  static bool Selects(const Node& term) {
    if (term.IsNull()) return false;
    if (!term.IsMap()) throw std::invalid_argument("one of nodeSelectorTerms is not a mapping");
    const auto has = [&](const char* key) {
      return term[key].IsDefined() && term[key].size() != 0;
    };
    return has("matchExpressions") || has("matchFields");
  }

  std::set<std::string> accepted_;
  std::set<std::string> excluded_;
};

// Writes out aliases and merge keys, so that a change lands in one place and hides nothing.
class Expander {
 public:
  Node Copy(const Node& node, int depth = 0) {
    if (depth > kDeepest || ++nodes_ > kMostNodes) {
      throw std::invalid_argument("with its aliases written out, it is too deep or too large");
    }
    Node copy(node.Type());
    if (node.IsScalar()) {
      copy = node.Scalar();
    } else if (node.IsSequence()) {
      for (const Node& element : node) copy.push_back(Copy(element, depth + 1));
    } else if (node.IsMap()) {
      std::vector<Node> merged;
      for (const auto& pair : node) {
        const Node value = Copy(pair.second, depth + 1);
        if (pair.first.Tag() != kPlain || pair.first.Scalar() != "<<") {
          copy.force_insert(Copy(pair.first, depth + 1), value);
        } else if (value.IsSequence()) {
          for (const Node& element : value) merged.push_back(element);
        } else {
          merged.push_back(value);
        }
      }
      for (const Node& source : merged) Merge(source, copy);
    }
    copy.SetTag(node.Tag());
    return copy;
  }

 private:
  static constexpr int kDeepest = 200;
  static constexpr size_t kMostNodes = 500'000;

  static void Merge(const Node& source, Node& into) {
    if (!source.IsMap()) throw std::invalid_argument("<< merges something that is not a mapping");
    for (const auto& pair : source) {
      if (!std::as_const(into)[pair.first.Scalar()].IsDefined()) {
        into.force_insert(pair.first, pair.second);
      }
    }
  }

  size_t nodes_ = 0;
};

// yaml-cpp's own writer drops quotes, which turns the string "true" into a boolean.
void Emit(const Node& node, YAML::Emitter& out) {
  const std::string& tag = node.Tag();
  if (!tag.empty() && tag != kPlain && tag != kQuoted) out << YAML::VerbatimTag(tag);
  if (node.IsScalar()) {
    if (tag == kQuoted) out << YAML::DoubleQuoted;
    out << node.Scalar();
  } else if (node.IsSequence()) {
    out << (node.size() == 0 ? YAML::Flow : YAML::Block) << YAML::BeginSeq;
    for (const Node& element : node) Emit(element, out);
    out << YAML::EndSeq;
  } else if (node.IsMap()) {
    out << (node.size() == 0 ? YAML::Flow : YAML::Block) << YAML::BeginMap;
    for (const auto& pair : node) {
      Emit(pair.first, out);
      Emit(pair.second, out);
    }
    out << YAML::EndMap;
  } else {
    out << YAML::Null;
  }
}

std::string Text(const Node& document) {
  YAML::Emitter out;
  out.SetNullFormat(YAML::LowerNull);
  Emit(document, out);
  if (!out.good()) throw std::invalid_argument(out.GetLastError());
  return StrCat(out.c_str(), "\n");
}

// A pod spec is any `spec` with a list of containers, which finds those of custom kinds too.
size_t AddToPodSpecs(const Node& node, const Affinity& affinity) {
  size_t count = 0;
  if (node.IsSequence()) {
    for (const Node& element : node) count += AddToPodSpecs(element, affinity);
  } else if (node.IsMap()) {
    for (const auto& pair : node) {
      const Node& value = pair.second;
      if (pair.first.Scalar() == "spec" && value.IsMap() && value["containers"].IsDefined() &&
          value["containers"].IsSequence()) {
        affinity.AddTo(value);
        ++count;
      } else {
        count += AddToPodSpecs(value, affinity);
      }
    }
  }
  return count;
}

std::string CelString(std::string_view text) {
  return StrCat("'", absl::Utf8SafeCEscape(Printable(text)), "'");
}

constexpr std::string_view kAttribute = "device.attributes['gpu.nvidia.com'].";

std::string CelForKind(const v1::Device& device, bool with_driver) {
  // CUDA calls an instance "NVIDIA H100 80GB HBM3 MIG 1g.10gb"; DRA gives the two parts apart.
  const std::pair<std::string_view, std::string_view> name =
      absl::StrSplit(device.caps().name(), absl::MaxSplits(" MIG ", 1));
  std::string cel = StrCat("(", kAttribute, "type == ", name.second.empty() ? "'gpu'" : "'mig'",
                           " && ", kAttribute, "productName == ", CelString(name.first));
  if (!name.second.empty())
    StrAppend(&cel, " && ", kAttribute, "profile == ", CelString(name.second));
  if (const int version = ParseVersion(device.caps().driver_cuda_version());
      with_driver && version != 0) {
    StrAppend(&cel, " && ", kAttribute, "cudaDriverVersion.compareTo(semver('",
              VersionText(version), ".0')) >= 0");
  }
  return cel + ")";
}

}  // namespace

std::string AffinityYaml(std::span<const Placement> placements) {
  const Node pod_spec(YAML::NodeType::Map);
  Affinity(placements).AddTo(pod_spec);
  return Text(pod_spec);
}

absl::StatusOr<std::string> ManifestWithAffinity(const std::string& yaml,
                                                 std::span<const Placement> placements) {
  const Affinity affinity(placements);
  std::vector<std::string> documents;
  size_t pod_specs = 0;
  try {
    Expander expander;
    for (const Node& original : YAML::LoadAll(yaml)) {
      if (original.IsNull()) continue;
      const Node document = expander.Copy(original);
      pod_specs += AddToPodSpecs(document, affinity);
      documents.push_back(Text(document));
    }
  } catch (const std::exception& error) {
    return absl::InvalidArgumentError(error.what());
  }
  if (pod_specs == 0) {
    return absl::InvalidArgumentError("it holds no pod spec; give a Pod, a Job or the like");
  }
  return absl::StrJoin(documents, "---\n");
}

std::string DraSelector(std::span<const Placement> placements) {
  // Where a product is also on nodes that do not fit, its driver may be what tells them apart.
  std::set<std::string> also_refused;
  for (const Placement& placement : placements) {
    if (placement.fingerprint_fits) continue;
    for (const v1::Device& device : placement.node.devices())
      also_refused.insert(device.caps().name());
  }
  std::set<std::string> kinds;
  std::set<std::string> excluded;
  for (const Placement& placement : placements) {
    for (const v1::Device& device : placement.node.devices()) {
      if (placement.decision == v1::DECISION_ADMIT) {
        kinds.insert(CelForKind(device, also_refused.contains(device.caps().name())));
      }
      if (RefusesForNow(placement) && device.source() == v1::SOURCE_LIVE) {
        excluded.insert(CelString(device.caps().uuid()));
      }
    }
  }
  const std::string any_kind = absl::StrJoin(kinds, " || ");
  if (excluded.empty()) return any_kind + "\n";
  return StrCat("(", any_kind, ") && !(", kAttribute, "uuid in [", absl::StrJoin(excluded, ", "),
                "])\n");
}

}  // namespace launchgate::cli
