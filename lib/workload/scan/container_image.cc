#include "lib/workload/scan/container_image.h"

#include <nlohmann/json.hpp>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "lib/base/processor.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

using absl::StrCat;
using nlohmann::json;

constexpr std::string_view kWhiteout = ".wh.";
constexpr std::string_view kOpaqueWhiteout = ".wh..wh..opq";
// Docker allows 128 layers, and containers/storage 500.
constexpr size_t kMostLayers = 500;
constexpr size_t kMostManifests = 64;

// "a/b/" and "c" for "a/b/c".
std::pair<std::string_view, std::string_view> SplitPath(std::string_view path) {
  const size_t name = path.rfind('/') + 1;
  return {path.substr(0, name), path.substr(name)};
}

void EraseUnder(std::string_view folder, Files* files) {
  auto file = files->lower_bound(std::string(folder));
  while (file != files->end() && file->first.starts_with(folder)) file = files->erase(file);
}

// Whether `layer` hides a lower file: it has an entry at `path`, or a non-folder above `path`.
bool Replaces(const Listing& layer, std::string_view path) {
  for (size_t slash = path.find('/'); slash != std::string_view::npos;
       slash = path.find('/', slash + 1)) {
    const auto above = layer.is_folder.find(HashOfPath(path.substr(0, slash)));
    if (above != layer.is_folder.end() && !above->second) return true;
  }
  return layer.is_folder.contains(HashOfPath(path));
}

void ApplyLayer(const Listing& layer, Files* files) {
  for (const std::string& whiteout : layer.whiteouts) {
    const auto [folder, name] = SplitPath(whiteout);
    const std::string gone = StrCat(folder, name.substr(kWhiteout.size()));
    files->erase(gone);
    EraseUnder(name == kOpaqueWhiteout ? std::string(folder) : gone + "/", files);
  }
  std::erase_if(*files, [&](const auto& file) { return Replaces(layer, file.first); });
  files->insert(layer.files.begin(), layer.files.end());
}

// Returns object[key], or null. It makes no copy, which would recurse as deep as the input.
const json& Member(const json& object, const char* key) {
  static const json kNull;
  return object.is_object() && object.contains(key) ? object[key] : kNull;
}

std::string Text(const json& value) { return value.is_string() ? value.get<std::string>() : ""; }

class ContainerImageReader {
 public:
  ContainerImageReader(const Files& files, std::string_view folder, std::string_view processor)
      : files_(files), folder_(folder), architecture_(OciArchitecture(processor)) {}

  bool IsDockerArchive() const {
    const json manifest = Parse("manifest.json");
    return manifest.is_array() && !manifest.empty() && Member(manifest[0], "Layers").is_array();
  }

  // Whether `skopeo copy` wrote the folder as dir:PATH, with the blobs beside the manifest.
  bool IsSkopeoFolder() const {
    const json manifest = Parse("manifest.json");
    return Member(manifest, "schemaVersion") == 2 && Member(manifest, "layers").is_array();
  }

  absl::StatusOr<std::vector<ContainerImage>> Read() {
    // manifest.json wins: newer Docker also writes index.json, which may name unsaved platforms.
    if (IsDockerArchive()) {
      for (const json& image : Parse("manifest.json")) {
        const json& tags = Member(image, "RepoTags");
        std::vector<std::string> layers;
        for (const json& layer : Member(image, "Layers")) layers.push_back(Text(layer));
        ABSL_RETURN_IF_ERROR(
            AddImage(tags.is_array() && !tags.empty() ? Text(tags[0]) : "", layers));
      }
    } else {
      ABSL_RETURN_IF_ERROR(ReadManifest(IsSkopeoFolder() ? "manifest.json" : "index.json", ""));
    }
    if (images_.empty()) return absl::DataLossError("its index.json lists no image");
    if (images_.size() == 1) images_[0].name.clear();
    return std::move(images_);
  }

 private:
  const Content* Find(std::string_view path) const {
    const auto found = files_.find(StrCat(folder_, absl::StripPrefix(path, "./")));
    return found != files_.end() ? found->second.get() : nullptr;
  }

  json Parse(std::string_view path) const {
    const Content* content = Find(path);
    return content != nullptr ? json::parse(content->json, nullptr, false) : json();
  }

  std::string BlobPath(const json& descriptor) const {
    const std::string digest = Text(Member(descriptor, "digest"));
    const std::string beside = digest.substr(digest.find(':') + 1);
    return Find(beside) != nullptr ? beside : "blobs/" + absl::StrReplaceAll(digest, {{":", "/"}});
  }

  // Adds the image of a manifest or, if the file is an index, those of the manifests it lists.
  absl::Status ReadManifest(const std::string& path, const std::string& name) {
    if (!seen_.insert(path).second) return absl::OkStatus();
    if (seen_.size() > kMostManifests) return TooMany(kMostManifests, "manifests");
    const json manifest = Parse(path);
    if (const json& layers = Member(manifest, "layers"); layers.is_array()) {
      std::vector<std::string> paths;
      for (const json& layer : layers) {
        // Signatures and attestations have layers of other types.
        if (absl::StrContains(Text(Member(layer, "mediaType")), "tar")) {
          paths.push_back(BlobPath(layer));
        }
      }
      return paths.empty() && !layers.empty() ? absl::OkStatus() : AddImage(name, paths);
    }
    const json& listed = Member(manifest, "manifests");
    if (!listed.is_array()) {
      return absl::DataLossError(
          StrCat("the manifest ", Printable(path, 200), " is missing or damaged"));
    }
    for (const json* descriptor : ForOurPlatform(listed)) {
      const std::string own =
          Text(Member(Member(*descriptor, "annotations"), "org.opencontainers.image.ref.name"));
      ABSL_RETURN_IF_ERROR(ReadManifest(BlobPath(*descriptor), own.empty() ? name : own));
    }
    return absl::OkStatus();
  }

  // The descriptors for the wanted platform or for none; or else those whose manifest is present.
  std::vector<const json*> ForOurPlatform(const json& descriptors) const {
    std::vector<const json*> wanted;
    std::vector<const json*> others;
    for (const json& descriptor : descriptors) {
      const json& platform = Member(descriptor, "platform");
      const bool here = Find(BlobPath(descriptor)) != nullptr;
      if (platform.is_null() || (here && Text(Member(platform, "os")) == "linux" &&
                                 Text(Member(platform, "architecture")) == architecture_)) {
        wanted.push_back(&descriptor);
      } else if (here) {
        others.push_back(&descriptor);
      }
    }
    return wanted.empty() ? others : wanted;
  }

  absl::Status AddImage(const std::string& name, const std::vector<std::string>& layers) {
    if (layers.size() > kMostLayers) return TooMany(kMostLayers, "layers");
    if (images_.size() == kMostManifests) return TooMany(kMostManifests, "manifests");
    ContainerImage image{name.empty() ? StrCat("image ", images_.size() + 1) : name};
    for (const std::string& path : layers) {
      const Content* layer = Find(path);
      const std::string what = StrCat("the layer ", Printable(path, 200));
      if (layer != nullptr) {
        ABSL_RETURN_IF_ERROR(WithPrefix(what, layer->error));
      }
      if (layer == nullptr || layer->archive == nullptr) {
        return absl::DataLossError(what + " is missing, or is no tar archive");
      }
      ApplyLayer(*layer->archive, &image.files);
    }
    images_.push_back(std::move(image));
    return absl::OkStatus();
  }

  static absl::Status TooMany(size_t most, std::string_view what) {
    return absl::DataLossError(StrCat("it has over ", most, " ", what));
  }

  const Files& files_;
  const std::string_view folder_;
  const std::string architecture_;
  std::set<std::string> seen_;
  std::vector<ContainerImage> images_;
};

}  // namespace

bool MayDescribeImage(std::string_view path) {
  const auto [folder, name] = SplitPath(path);
  return name == "oci-layout" || name == "index.json" || name == "manifest.json" ||
         folder.ends_with("blobs/sha256/") || folder.ends_with("blobs/sha512/");
}

bool IsWhiteout(std::string_view path) { return SplitPath(path).second.starts_with(kWhiteout); }

size_t HashOfPath(std::string_view path) { return absl::HashOf(path); }

std::vector<ImageFolder> TakeImages(Files* files, std::string_view processor) {
  std::set<std::string> folders;
  for (const auto& [path, content] : *files) {
    const auto [folder, name] = SplitPath(path);
    const ContainerImageReader reader(*files, folder, processor);
    if (name == "oci-layout" ||
        (name == "manifest.json" && (reader.IsDockerArchive() || reader.IsSkopeoFolder()))) {
      folders.emplace(folder);
    }
  }
  std::vector<ImageFolder> found;
  found.reserve(folders.size());
  for (const std::string& folder : folders) {
    found.push_back({folder, ContainerImageReader(*files, folder, processor).Read()});
  }
  for (const std::string& folder : folders) EraseUnder(folder, files);
  return found;
}

}  // namespace launchgate
