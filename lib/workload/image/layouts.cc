#include "lib/workload/image/layouts.h"

#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "lib/base/digest.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/workload/image/root_files.h"

namespace launchgate {
namespace {

using absl::StrCat;

// An image for one platform, before its layers are applied.
struct ListedImage {
  v1::ContainerImage facts;
  const Content* config = nullptr;
  absl::StatusOr<std::vector<Layer>> layers = std::vector<Layer>();
};

// The platforms of one image.
struct ImageSet {
  std::string name;
  std::vector<ListedImage> platforms;
};

class LayoutReader {
 public:
  LayoutReader(const Files& files, std::string_view folder) : files_(files), folder_(folder) {}

  // skopeo's dir format has the blobs beside a manifest or an index.
  bool HasImageManifest() {
    const std::string_view text = TextAt("manifest.json");
    return !ParseDockerManifest(text).empty() ||
           ParseManifest(text).value_or(Manifest()).is_schema_2;
  }

  // The files that have been looked up so far.
  const std::set<const Content*>& used() const { return used_; }

  absl::StatusOr<std::vector<ContainerImage>> Read(std::span<const std::string> hosts) {
    ABSL_RETURN_IF_ERROR(ListImages());
    std::vector<ContainerImage> images;
    for (const ImageSet& set : sets_) {
      std::vector<std::string_view> processors;
      processors.reserve(set.platforms.size());
      for (const ListedImage& image : set.platforms) processors.push_back(image.facts.processor());
      const std::string name =
          set.name.empty() ? StrCat("image ", &set - sets_.data() + 1) : set.name;
      bool any_whole = false;
      for (const size_t taken : PlatformsFor(hosts, processors)) {
        const ListedImage& image = set.platforms[taken];
        images.push_back({sets_.size() == 1 ? "" : name, image.facts,
                          image.layers.ok() ? ApplyLayers(*image.layers) : image.layers.status()});
        any_whole |= images.back().files.ok();
      }
      if (!any_whole) return images.back().files.status();
    }
    return images;
  }

 private:
  const Content* Find(std::string_view path) {
    return *used_.insert(FindFile(files_, StrCat(folder_, path))).first;
  }

  std::string_view TextAt(std::string_view path) {
    const Content* content = Find(path);
    return content != nullptr ? std::string_view(content->text) : "";
  }

  const Content* FindBlob(const std::string& digest) {
    const std::string hex = digest.substr(digest.find(':') + 1);
    for (const std::string& path :
         {"blobs/" + absl::StrReplaceAll(digest, {{":", "/"}}), hex, hex + ".manifest.json"}) {
      if (const Content* content = Find(path)) return content;
    }
    return nullptr;
  }

  // Parses a manifest or a config, whose digest is verified unless it is empty.
  template <typename Document>
  static absl::StatusOr<Document> Parse(absl::StatusOr<Document> (*parse)(std::string_view),
                                        std::string_view what, const Content* content,
                                        const std::string& digest) {
    absl::StatusOr<Document> document = absl::DataLossError("it is missing or damaged");
    if (content != nullptr) {
      const std::string found = Digester(digest).Add(content->text).Finish();
      document = digest.empty() || found == digest ? parse(content->text) : WrongDigest(found);
    }
    if (document.ok()) return document;
    return WithPrefix(StrCat(what, digest.empty() ? "" : " ", Printable(digest, 200)),
                      document.status());
  }

  absl::Status ListImages() {
    const std::vector<DockerImage> docker = ParseDockerManifest(TextAt("manifest.json"));
    if (docker.size() > kMostManifests) return TooManyManifests();
    if (docker.empty() && HasImageManifest()) {
      ABSL_RETURN_IF_ERROR(AddListed(Find("manifest.json"), {}));
    } else if (docker.empty() && Find("index.json") == nullptr) {
      return absl::DataLossError("the image's manifest.json or index.json is missing or damaged");
    } else if (const auto index = Parse(ParseManifest, "index.json", Find("index.json"), "");
               index.ok()) {
      for (const Descriptor& listed : index->manifests) {
        const Content* content = FindBlob(listed.digest);
        if (!IsUnsavedPlatform(content, listed)) {
          ABSL_RETURN_IF_ERROR(AddListed(content, listed));
        }
      }
    } else if (docker.empty()) {
      return index.status();
    }
    // Newer Docker writes both lists, of which manifest.json has the tags and one platform.
    for (const DockerImage& image : docker) ABSL_RETURN_IF_ERROR(AddDockerImage(image));
    return sets_.empty() ? NoImageForLinux() : absl::OkStatus();
  }

  static bool IsUnsavedPlatform(const Content* content, const Descriptor& listed) {
    return content == nullptr && !listed.processor.empty() && listed.name.empty();
  }

  // Adds an image, or an index of one image's platforms, unless another tag has added it.
  absl::Status AddListed(const Content* content, const Descriptor& listed) {
    if (content != nullptr && !listed_.insert(content).second) return absl::OkStatus();
    ImageSet set{listed.name};
    ABSL_RETURN_IF_ERROR(AddManifest(content, listed, /*index_digest=*/"", &set));
    if (set.platforms.empty()) return absl::OkStatus();
    // index.json may list [amd64, arm64] itself. They are one image, and a further amd64 another.
    const bool is_platform = !listed.processor.empty();
    if (is_platform && platform_set_.has_value() &&
        !HasPlatform(sets_[*platform_set_], listed.processor)) {
      sets_[*platform_set_].platforms.push_back(std::move(set.platforms[0]));
      return absl::OkStatus();
    }
    if (is_platform) platform_set_ = sets_.size();
    sets_.push_back(std::move(set));
    return absl::OkStatus();
  }

  static bool HasPlatform(const ImageSet& set, const std::string& processor) {
    return std::ranges::any_of(set.platforms, [&](const ListedImage& image) {
      return image.facts.processor() == processor;
    });
  }

  absl::Status AddManifest(const Content* content, const Descriptor& listed,
                           const std::string& index_digest, ImageSet* set) {
    if (++manifests_read_ > kMostManifests) return TooManyManifests();
    ABSL_ASSIGN_OR_RETURN(const Manifest manifest,
                          Parse(ParseManifest, "the manifest", content, listed.digest));
    const std::string digest = Digester(listed.digest).Add(content->text).Finish();
    for (const Descriptor& inner : manifest.manifests) {
      const Content* found = FindBlob(inner.digest);
      if (IsUnsavedPlatform(found, inner)) continue;
      // No host chooses among entries that have no platform, so each is an image of its own.
      ABSL_RETURN_IF_ERROR(
          inner.processor.empty()
              ? AddListed(found, inner)
              : AddManifest(found, inner, index_digest.empty() ? digest : index_digest, set));
    }
    if (manifest.is_index || manifest.is_artifact()) return absl::OkStatus();
    ListedImage& image = set->platforms.emplace_back();
    image.facts.set_format(v1::CONTAINER_FORMAT_OCI);
    image.facts.set_digest(digest);
    image.facts.set_index_digest(index_digest);
    image.facts.set_processor(listed.processor);
    image.config = FindBlob(manifest.config.digest);
    const auto config = Parse(ParseImageConfig, "the config", image.config, manifest.config.digest);
    if (!config.ok()) {
      image.layers = config.status();
      return absl::OkStatus();
    }
    SetConfig(*config, &image.facts);
    NoteOtherLayers(manifest, &image.facts);
    for (const Descriptor& layer : manifest.layers) {
      image.layers->push_back({layer.digest, FindBlob(layer.digest), layer.digest});
    }
    return absl::OkStatus();
  }

  absl::Status AddDockerImage(const DockerImage& docker) {
    ABSL_RETURN_IF_ERROR(CheckLayerCount(docker.layers.size()));
    const Content* config_file = Find(docker.config);
    ListedImage& image = ImageWithConfig(config_file, docker.tag);
    ImageConfig config;
    if (config_file == nullptr) {
      image.facts.set_unknown_reason("its config is missing, and with it its environment");
    } else {
      ABSL_ASSIGN_OR_RETURN(
          config, Parse(ParseImageConfig, "the config", config_file, DigestInName(docker.config)));
      if (image.facts.digest().empty())
        image.facts.set_digest(Digester().Add(config_file->text).Finish());
    }
    SetConfig(config, &image.facts);
    config.diff_ids.resize(docker.layers.size());
    image.layers.emplace();
    for (size_t i = 0; i < docker.layers.size(); ++i) {
      const Content* layer = Find(docker.layers[i]);
      const bool is_plain =
          layer != nullptr && layer->archive != nullptr && !layer->archive->is_compressed;
      image.layers->push_back({docker.layers[i], layer,
                               is_plain ? config.diff_ids[i] : DigestInName(docker.layers[i])});
    }
    return absl::OkStatus();
  }

  // The image that index.json lists with this config, or else a new one.
  ListedImage& ImageWithConfig(const Content* config, const std::string& tag) {
    for (ImageSet& set : sets_) {
      const auto same = std::ranges::find(set.platforms, config, &ListedImage::config);
      if (config == nullptr || same == set.platforms.end()) continue;
      set.name = tag;
      return *same;
    }
    return sets_.emplace_back(ImageSet{tag, {{.config = config}}}).platforms[0];
  }

  static absl::Status TooManyManifests() {
    return absl::DataLossError(StrCat("it has over ", kMostManifests, " manifests"));
  }

  const Files& files_;
  const std::string_view folder_;
  std::set<const Content*> used_;
  std::set<const Content*> listed_;
  size_t manifests_read_ = 0;
  std::vector<ImageSet> sets_;
  // The set that gathers the platforms which index.json lists itself.
  std::optional<size_t> platform_set_;
};

bool HasLayerUnder(const Files& files, const std::string& folder) {
  auto file = files.lower_bound(folder);
  for (; file != files.end() && file->first.starts_with(folder); ++file) {
    if (!file->second->digest.empty()) return true;
  }
  return false;
}

std::set<std::string> FindImageFolders(const Files& files) {
  std::set<std::string> folders;
  std::set<std::string> with_config;
  for (const auto& [path, content] : files) {
    const auto [folder, name] = SplitPath(path);
    if (name == "oci-layout" ||
        (name == "manifest.json" && LayoutReader(files, folder).HasImageManifest())) {
      folders.emplace(folder);
    } else if (absl::StrContains(content->text, R"("diff_ids")") && !DigestInName(path).empty()) {
      with_config.emplace(absl::StripSuffix(folder, "blobs/sha256/"));
    }
  }
  // A config beside layers shows an image, even if its manifest is missing or damaged.
  for (const std::string& folder : with_config) {
    if (HasLayerUnder(files, folder)) folders.insert(folder);
  }
  return folders;
}

}  // namespace

bool MayDescribeImage(std::string_view path, std::string_view head) {
  const std::string_view name = SplitPath(path).second;
  if (name == "oci-layout" || name == "index.json" || name == "manifest.json") return true;
  // A long history can push a config's list of layers past its start.
  const bool is_config = absl::StrContains(head, R"("diff_ids")") ||
                         (name == "config.json" && absl::StrContains(head, R"("created")"));
  return is_config || !DigestInName(path).empty();
}

bool MayBeLayer(std::string_view path) {
  return !DigestInName(path).empty() || SplitPath(path).second == "layer.tar";
}

std::vector<ImageFolder> TakeImages(Files* files, std::span<const std::string> hosts) {
  std::vector<ImageFolder> found;
  std::set<const Content*> used;
  for (const std::string& folder : FindImageFolders(*files)) {
    LayoutReader reader(*files, folder);
    found.push_back({folder, reader.Read(hosts)});
    used.insert(reader.used().begin(), reader.used().end());
  }
  // Blobs that no image uses go too. Any other file in such a folder is the user's own.
  for (const ImageFolder& folder : found) {
    auto file = files->lower_bound(folder.path);
    while (file != files->end() && file->first.starts_with(folder.path)) {
      file = used.contains(file->second.get()) || MayBeLayer(file->first) ? files->erase(file)
                                                                          : std::next(file);
    }
  }
  return found;
}

}  // namespace launchgate
