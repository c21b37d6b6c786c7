#include "client/fleet/site/slurm_nodes.h"

#include <algorithm>
#include <optional>
#include <regex>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/device/model_names.h"
#include "lib/device/profiles.h"
#include "lib/policy/assess/driver_versions.h"

namespace launchgate {
namespace {

// std::regex recurses once for each character.
constexpr size_t kLongestFeature = 200;

std::smatch Search(const std::string& text, const std::regex& pattern) {
  std::smatch match;
  if (text.size() <= kLongestFeature) std::regex_search(text, match, pattern);
  return match;
}

// "GPU_CC:8.0", "sm_80" and "cc80" give 80. Other features give 0.
int CapabilityOfFeature(const std::string& feature) {
  static const absl::NoDestructor<std::regex> kPattern(
      R"((?:^|[-_:]|gpu|cuda)(?:cc|sm|compute|capability)[-_:=]?(\d{1,2})[._]?(\d)$)",
      std::regex::icase);
  const std::smatch match = Search(feature, *kPattern);
  return match.empty() ? 0 : std::stoi(match[1]) * 10 + std::stoi(match[2]);
}

// "nvidia_driver_535.183" and "a100_r580" name one.
std::string DriverOfFeature(const std::string& feature) {
  static const absl::NoDestructor<std::regex> kPattern(
      R"((?:driver|drv|nvidia|[a-z]\d+[a-z]?[-_]r)[-_:=]?([4-6]\d[05](?:\.\d+){0,2})$)",
      std::regex::icase);
  const std::smatch match = Search(feature, *kPattern);
  if (match.empty()) return "";
  // "t4_r640" names a model of server.
  const bool is_branch =
      std::ranges::count(kDriverBranches, std::stoi(match[1]), &DriverBranch::branch) != 0;
  return is_branch ? match[1].str() : "";
}

bool IsMigType(const std::string& type) {
  static const absl::NoDestructor<std::regex> kPattern(R"(\dg\.\d+gb)");
  return !Search(type, *kPattern).empty();
}

void FindProfiles(SlurmGpuNode* node) {
  std::optional<GpuModel> named;
  // Some sites give a node the feature of each capability up to its own.
  int capability = 0;
  for (const std::string& feature : node->features) {
    capability = std::max(capability, CapabilityOfFeature(feature));
    if (node->driver.empty()) node->driver = DriverOfFeature(feature);
  }
  std::set<int> named_capabilities;
  std::string model_features;
  for (const std::string& feature : node->features) {
    const std::optional<GpuModel> model = ModelOfName(feature);
    if (!model.has_value() || (capability != 0 && model->compute_capability != capability))
      continue;
    named_capabilities.insert(model->compute_capability);
    named = model;
    absl::StrAppend(&model_features, " ", feature);
  }
  // A feature such as a rack's name can look like a GPU's.
  if (named_capabilities.size() > 1) named.reset();
  const std::string bare = absl::StrCat("sm_", capability);
  if (!named.has_value() && BuiltInProfile(bare).has_value()) named = {bare, capability};
  for (const std::string& type :
       node->gpu_types.empty() ? std::set<std::string>{""} : node->gpu_types) {
    std::optional<GpuModel> model = ModelOfName(type);
    const bool is_only_type = node->gpu_types.size() <= 1;
    if (!model.has_value() && (is_only_type || IsMigType(type))) model = named;
    // The type may be "a100", and a feature "a100-80gb".
    if (const auto closer = ModelOfName(type + model_features);
        is_only_type && model.has_value() && closer.has_value() &&
        closer->compute_capability == model->compute_capability) {
      model = closer;
    }
    if (!model.has_value()) return node->profiles.clear();
    node->profiles.insert(IsMigType(type) ? absl::StrCat("sm_", model->compute_capability)
                                          : model->profile);
  }
}

// Reads "gpu:a100:4(S:0,1),shard:16". Returns whether there is a GPU.
bool ReadGres(std::string_view gres, SlurmGpuNode* node) {
  bool has_gpu = false;
  for (std::string_view item : absl::StrSplit(gres, ',')) {
    std::vector<std::string_view> fields = absl::StrSplit(item.substr(0, item.find('(')), ':');
    if (fields[0] != "gpu" || fields.back() == "0") continue;
    has_gpu = true;
    std::erase(fields, "no_consume");
    if (fields.size() > 2) node->gpu_types.emplace(fields[1]);
  }
  return has_gpu;
}

}  // namespace

std::vector<SlurmGpuNode> ReadSlurmGpuNodes(std::string_view scontrol) {
  std::vector<SlurmGpuNode> nodes;
  SlurmGpuNode node;
  bool has_gpu = false;
  const auto end_node = [&] {
    if (has_gpu && !node.name.empty()) FindProfiles(&nodes.emplace_back(std::move(node)));
    node = {};
    has_gpu = false;
  };
  for (std::string_view word : absl::StrSplit(scontrol, absl::ByAsciiWhitespace())) {
    if (absl::ConsumePrefix(&word, "NodeName=")) {
      end_node();
      node.name = word;
    } else if (absl::ConsumePrefix(&word, "Arch=")) {
      node.processor = word;
    } else if (absl::ConsumePrefix(&word, "Gres=")) {
      has_gpu |= ReadGres(word, &node);
    } else if (absl::ConsumePrefix(&word, "AvailableFeatures=") && word != "(null)") {
      node.features = absl::StrSplit(word, ',', absl::SkipEmpty());
    }
  }
  end_node();
  return nodes;
}

bool IsAboutGpu(const std::string& feature) {
  return ModelOfName(feature).has_value() || CapabilityOfFeature(feature) != 0 ||
         !DriverOfFeature(feature).empty();
}

}  // namespace launchgate
