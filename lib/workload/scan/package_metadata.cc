#include "lib/workload/scan/package_metadata.h"

#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/base/text.h"
#include "lib/check/packages.h"
#include "lib/workload/scan/content.h"

namespace launchgate {
namespace {

using Lines = std::vector<std::string_view>;

Lines LinesOf(std::string_view text) {
  return absl::StrSplit(absl::StripPrefix(text, kByteOrderMark), absl::ByAnyChar("\r\n"),
                        absl::SkipEmpty());
}

// A RECORD is CSV: a path, a hash and a size. A path with a comma or a quote is in quotes.
PackageMetadata ReadWheelRecord(std::string_view folder, std::string_view text) {
  PackageMetadata metadata{PipPackageNamed(absl::StripSuffix(folder, ".dist-info"))};
  for (std::string_view line : LinesOf(text)) {
    line = line.substr(0, line.rfind(','));
    line = line.substr(0, line.rfind(','));
    const bool quoted = absl::ConsumePrefix(&line, "\"") && absl::ConsumeSuffix(&line, "\"");
    metadata.files.push_back(quoted ? HashOfPath(absl::StrReplaceAll(line, {{"\"\"", "\""}}))
                                    : HashOfPath(line));
  }
  return metadata;
}

// Keeps only a few top-level keys, since most of a conda record is the hashes of its files.
PackageMetadata ReadCondaJson(std::string_view text, bool owns_every_file) {
  using nlohmann::json;
  const auto is_wanted = [](int depth, json::parse_event_t event, const json& value) {
    if (event != json::parse_event_t::key) return depth <= 2;
    return depth == 1 &&
           (value == "name" || value == "version" || value == "build" || value == "files");
  };
  json record = json::parse(text, is_wanted, /*allow_exceptions=*/false);
  PackageMetadata metadata{.owns_every_file = owns_every_file};
  if (!record.is_object() || !record["name"].is_string() || !record["version"].is_string() ||
      !record["build"].is_string()) {
    return metadata;
  }
  metadata.package = MakePackage(v1::PACKAGE_MANAGER_CONDA, record["name"].get<std::string_view>(),
                                 record["version"].get<std::string_view>(),
                                 record["build"].get<std::string_view>());
  for (const json& file : record["files"]) {
    if (file.is_string()) metadata.files.push_back(HashOfPath(file.get<std::string_view>()));
  }
  return metadata;
}

// `name` is NAME.list or NAME:ARCHITECTURE.list.
PackageMetadata ReadDpkgList(std::string_view name, std::string_view text) {
  name = absl::StripSuffix(name, ".list");
  PackageMetadata metadata{MakePackage(v1::PACKAGE_MANAGER_DPKG, name.substr(0, name.find(':'))),
                           /*depth=*/5};
  for (const std::string_view line : LinesOf(text)) {
    metadata.files.push_back(HashOfPath(absl::StripPrefix(line, "/")));
  }
  return metadata;
}

PackageMetadata ReadDpkgStatus(std::string_view text) {
  PackageMetadata metadata{.depth = 4};
  std::string name;
  for (std::string_view line : LinesOf(text)) {
    if (absl::ConsumePrefix(&line, "Package: ")) name = line;
    if (absl::ConsumePrefix(&line, "Version: ")) {
      metadata.dpkg_versions[name] = Printable(line, kLongestPackageField);
    }
  }
  return metadata;
}

enum class MetadataKind : uint8_t {
  kNone,
  kWheelRecord,
  kCondaRecord,
  kCondaIndex,
  kDpkgList,
  kDpkgStatus,
};

std::string_view LastComponent(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view ParentOf(std::string_view path) {
  const size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

MetadataKind KindOfMetadata(std::string_view path) {
  const std::string_view name = LastComponent(path);
  const std::string_view folder = ParentOf(path);
  if (name == "RECORD" && folder.ends_with(".dist-info")) return MetadataKind::kWheelRecord;
  if (name.ends_with(".json") && LastComponent(folder) == "conda-meta") {
    return MetadataKind::kCondaRecord;
  }
  if (name == "index.json" && LastComponent(folder) == "info") return MetadataKind::kCondaIndex;
  if (name.ends_with(".list") && folder.ends_with("var/lib/dpkg/info")) {
    return MetadataKind::kDpkgList;
  }
  return path.ends_with("var/lib/dpkg/status") ? MetadataKind::kDpkgStatus : MetadataKind::kNone;
}

}  // namespace

bool IsPackageMetadata(std::string_view path) {
  return KindOfMetadata(path) != MetadataKind::kNone;
}

PackageMetadata ReadPackageMetadata(std::string_view path, std::string_view text) {
  switch (const MetadataKind kind = KindOfMetadata(path)) {
    case MetadataKind::kWheelRecord:
      return ReadWheelRecord(LastComponent(ParentOf(path)), text);
    case MetadataKind::kDpkgList:
      return ReadDpkgList(LastComponent(path), text);
    case MetadataKind::kDpkgStatus:
      return ReadDpkgStatus(text);
    default:
      return ReadCondaJson(text, /*owns_every_file=*/kind == MetadataKind::kCondaIndex);
  }
}

}  // namespace launchgate
