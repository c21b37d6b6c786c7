#include "client/fleet/site/yaml.h"

#include <stdexcept>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

using YAML::Node;

// yaml-cpp's tags for a scalar that was quoted, and for one that was not.
constexpr const char* kQuoted = "!";
constexpr const char* kPlain = "?";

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

}  // namespace

std::vector<Node> ReadYaml(const std::string& text) {
  Expander expander;
  std::vector<Node> documents;
  for (const Node& document : YAML::LoadAll(text)) {
    if (!document.IsNull()) documents.push_back(expander.Copy(document));
  }
  return documents;
}

Node YamlMember(const Node& map, const char* key) {
  return map.IsMap() && map[key].IsDefined() ? map[key] : Node();
}

std::string WriteYaml(const Node& document) {
  YAML::Emitter out;
  out.SetNullFormat(YAML::LowerNull);
  Emit(document, out);
  if (!out.good()) throw std::invalid_argument(out.GetLastError());
  return absl::StrCat(out.c_str(), "\n");
}

Node QuotedString(const std::string& text) {
  Node node(Printable(text));
  node.SetTag(kQuoted);
  return node;
}

}  // namespace launchgate
