#include <algorithm>
#include <filesystem>
#include <set>
#include <stdexcept>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/fleet/kinds.h"
#include "client/fleet/site/yaml.h"
#include "launchgate/site.h"
#include "lib/base/processor.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/base/text_file.h"
#include "lib/device/profiles.h"

namespace launchgate {
namespace {

using absl::StrCat;
using YAML::Node;

constexpr const char* kVersionKey = "launchgate_site_version";
constexpr uint64_t kMostSiteFileBytes = 16 << 20;

// A mistyped key is an error, since the kind would silently be judged otherwise.
absl::Status CheckKeys(const Node& map, std::initializer_list<std::string_view> known) {
  std::set<std::string> seen;
  for (const auto& pair : map) {
    const std::string& key = pair.first.Scalar();
    if (!seen.insert(key).second) return absl::InvalidArgumentError(key + " is given twice");
    if (known.size() != 0 && std::ranges::count(known, key) == 0) {
      return absl::InvalidArgumentError(
          StrCat("there is no key \"", key, "\"; the keys are ", absl::StrJoin(known, ", ")));
    }
  }
  return absl::OkStatus();
}

// Empty if the key is absent.
absl::StatusOr<std::string> ScalarAt(const Node& map, const char* key) {
  const Node value = YamlMember(map, key);
  if (value.IsMap() || value.IsSequence()) {
    return absl::InvalidArgumentError(StrCat(key, " must be one value"));
  }
  return std::string(absl::StripAsciiWhitespace(value.Scalar()));
}

// One value stands for a list of one.
absl::StatusOr<std::vector<std::string>> ListAt(const Node& map, const char* key) {
  const Node value = YamlMember(map, key);
  std::vector<std::string> list;
  if (value.IsScalar()) list.emplace_back(absl::StripAsciiWhitespace(value.Scalar()));
  if (value.IsSequence()) {
    for (const Node& each : value) list.emplace_back(absl::StripAsciiWhitespace(each.Scalar()));
  }
  if (value.IsMap() || std::ranges::count(list, "") != 0) {
    return absl::InvalidArgumentError(StrCat(key, " must be a name or a list of names"));
  }
  return list;
}

absl::StatusOr<std::vector<std::vector<std::string>>> ParseFeatures(const std::string& text) {
  std::vector<std::vector<std::string>> alternatives;
  if (text.empty()) return alternatives;
  const std::vector<std::string_view> pieces = absl::StrSplit(text, '|');
  for (std::string_view piece : pieces) {
    piece = absl::StripAsciiWhitespace(piece);
    const bool enclosed = piece.starts_with('(') && piece.ends_with(')');
    if (enclosed) piece = piece.substr(1, piece.size() - 2);
    std::vector<std::string>& features = alternatives.emplace_back();
    for (std::string_view feature : absl::StrSplit(piece, absl::ByAnyChar("&,"))) {
      feature = absl::StripAsciiWhitespace(feature);
      if (feature.empty() || feature.find_first_of("()[]*! \t") != std::string_view::npos ||
          Printable(feature) != feature || (!features.empty() && !enclosed && pieces.size() > 1)) {
        return absl::InvalidArgumentError(
            StrCat("slurm is \"", text, "\"; write a feature, a&b, a|b or (a&b)|c"));
      }
      features.emplace_back(feature);
    }
  }
  return alternatives;
}

// `is_saved` is set if every profile is a file.
absl::StatusOr<std::vector<v1::Device>> LoadModels(const std::vector<std::string>& profiles,
                                                   const std::filesystem::path& folder,
                                                   bool* is_saved) {
  if (profiles.empty()) return absl::InvalidArgumentError("profile is missing");
  std::vector<v1::Device> models;
  std::set<std::pair<std::string, int>> seen;
  *is_saved = true;
  for (const std::string& profile : profiles) {
    if (profile == kAllDevices) return absl::InvalidArgumentError("the profile cannot be all");
    std::error_code missing;
    const bool is_file = std::filesystem::is_regular_file(folder / profile, missing);
    *is_saved &= is_file;
    std::vector<v1::Device> devices;
    if (const auto built_in = BuiltInProfile(absl::AsciiStrToLower(profile));
        built_in && !is_file) {
      devices = {*built_in};
    } else {
      const bool is_path =
          is_file || profile.ends_with(".json") || profile.find('/') != profile.npos;
      ABSL_ASSIGN_OR_RETURN(devices,
                            LoadProfiles({is_path ? (folder / profile).string() : profile}));
    }
    for (v1::Device& device : devices) {
      if (seen.emplace(device.caps().name(), device.caps().sm_count()).second) {
        models.push_back(std::move(device));
      }
    }
  }
  return models;
}

absl::Status ReadDevices(const Node& entry, const std::filesystem::path& folder, SiteKind* kind) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> profiles, ListAt(entry, "profile"));
  bool is_saved = false;
  ABSL_ASSIGN_OR_RETURN(kind->devices, LoadModels(profiles, folder, &is_saved));
  ABSL_ASSIGN_OR_RETURN(const std::string driver, ScalarAt(entry, "driver"));
  if (!driver.empty()) {
    ABSL_RETURN_IF_ERROR(StateDriver(driver, kind->devices));
  } else if (!is_saved || kind->devices[0].caps().driver_cuda_version().empty()) {
    return absl::InvalidArgumentError("driver is missing; give the version that nvidia-smi shows");
  }
  ABSL_ASSIGN_OR_RETURN(std::string processor, ScalarAt(entry, "processor"));
  processor = ProcessorOfOciArchitecture(processor);
  if (!processor.empty() && std::ranges::count(kGpuHostProcessors, processor) == 0) {
    return absl::InvalidArgumentError(StrCat("processor is \"", processor, "\"; write one of ",
                                             absl::StrJoin(kGpuHostProcessors, ", ")));
  }
  for (v1::Device& device : kind->devices) {
    device.set_profile(Printable(kind->name));
    if (!processor.empty()) device.set_processor(processor);
    if (device.processor().empty()) device.set_processor(kUsualProcessor);
  }
  return absl::OkStatus();
}

absl::Status ReadKind(const Node& entry, const std::filesystem::path& folder, SiteKind* kind) {
  if (!entry.IsMap()) return absl::InvalidArgumentError("it is not a mapping");
  ABSL_ASSIGN_OR_RETURN(kind->name, ScalarAt(entry, "name"));
  ABSL_RETURN_IF_ERROR(CheckKeys(
      entry, {"name", "profile", "driver", "processor", "labels", "slurm", "slurm_features"}));
  if (kind->name.empty()) return absl::InvalidArgumentError("name is missing");
  ABSL_RETURN_IF_ERROR(ReadDevices(entry, folder, kind));
  ABSL_ASSIGN_OR_RETURN(const std::string slurm, ScalarAt(entry, "slurm"));
  ABSL_ASSIGN_OR_RETURN(kind->slurm, ParseFeatures(slurm));
  ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> features, ListAt(entry, "slurm_features"));
  // slurm.conf joins features with commas.
  kind->slurm_features =
      absl::StrSplit(absl::StrJoin(features, ","), absl::ByAnyChar(", "), absl::SkipEmpty());
  const Node labels = YamlMember(entry, "labels");
  if (labels.IsNull()) return absl::OkStatus();
  if (!labels.IsMap()) return absl::InvalidArgumentError("labels is not a mapping");
  ABSL_RETURN_IF_ERROR(CheckKeys(labels, {}));
  for (const auto& pair : labels) {
    const std::string& key = pair.first.Scalar();
    ABSL_ASSIGN_OR_RETURN(kind->labels[key], ScalarAt(labels, key.c_str()));
  }
  return absl::OkStatus();
}

absl::StatusOr<SiteFile> ParseSiteFile(const std::string& text,
                                       const std::filesystem::path& folder) {
  std::vector<Node> documents;
  try {
    documents = ReadYaml(text);
  } catch (const std::exception& error) {
    return absl::InvalidArgumentError(error.what());
  }
  const std::string version =
      documents.size() == 1 ? YamlMember(documents[0], kVersionKey).Scalar() : "";
  if (version.empty()) {
    return absl::InvalidArgumentError(
        StrCat("it is no site file, which is one YAML document with \"", kVersionKey, ": 1\""));
  }
  if (version != "1") {
    return absl::InvalidArgumentError(
        StrCat("it has format version ", version, ", and this launchgate reads version 1"));
  }
  ABSL_RETURN_IF_ERROR(CheckKeys(documents[0], {kVersionKey, "kinds"}));
  const Node entries = YamlMember(documents[0], "kinds");
  if (!entries.IsSequence() || entries.size() == 0) {
    return absl::InvalidArgumentError("kinds must list at least one kind of node");
  }
  SiteFile site;
  std::set<std::string> names;
  for (const Node& entry : entries) {
    SiteKind& kind = site.kinds.emplace_back();
    absl::Status status = ReadKind(entry, folder, &kind);
    if (status.ok() && !names.insert(kind.name).second) {
      status = absl::InvalidArgumentError("an earlier kind has the same name");
    }
    ABSL_RETURN_IF_ERROR(WithPrefix(
        StrCat("kind ", kind.name.empty() ? StrCat(site.kinds.size()) : kind.name), status));
  }
  return site;
}

}  // namespace

absl::StatusOr<SiteFile> ReadSiteFile(const std::string& path) {
  ABSL_ASSIGN_OR_RETURN(const std::string text,
                        ReadTextFile(path, {.file_bytes = kMostSiteFileBytes}));
  absl::StatusOr<SiteFile> site = ParseSiteFile(text, std::filesystem::path(path).parent_path());
  ABSL_RETURN_IF_ERROR(WithPrefix(InputName(path), site.status()));
  return site;
}

std::vector<v1::Device> DevicesOfSite(const SiteFile& site) {
  std::vector<v1::Device> devices;
  for (const SiteKind& kind : site.kinds)
    std::ranges::copy(kind.devices, std::back_inserter(devices));
  return devices;
}

void AddSite(const SiteFile& site, Inventory* inventory) {
  std::set<std::string> keys;
  for (const SiteKind& kind : site.kinds) {
    for (const auto& [key, value] : kind.labels) keys.insert(key);
  }
  for (const SiteKind& listed : site.kinds) {
    NodeKind kind{KindSource::kSiteFile, listed.name, NodeOfDevices(listed.devices)};
    FleetNode node = AssumedNode(kind);
    for (const auto& [key, value] : listed.labels) node.labels[key] = value;
    node.site_keys.assign(keys.begin(), keys.end());
    kind.nodes = {std::make_shared<FleetNode>(std::move(node))};
    kind.site_labels = listed.labels;
    inventory->kinds.push_back(std::move(kind));
  }
}

}  // namespace launchgate
