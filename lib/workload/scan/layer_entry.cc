#include "lib/workload/scan/layer_entry.h"

#include "launchgate/cache/v1/layer.pb.h"
#include "lib/check/validate.h"
#include "lib/workload/image/root_files.h"

namespace launchgate {
namespace {

namespace stored = cache::v1;

class EntryWriter {
 public:
  // Returns the content's index.
  uint32_t Add(const Content& content) {
    if (const auto known = indices_.find(&content); known != indices_.end()) return known->second;
    stored::Content own;
    if (!content.error.ok()) SetError(content.error, own.mutable_error());
    if (content.code != nullptr) SetCode(*content.code, own.mutable_code());
    if (content.archive != nullptr) SetListing(*content.archive, own.mutable_archive());
    if (content.triton_launch.has_value() && content.triton_launch->ok()) {
      *own.mutable_triton_launch()->mutable_launch() = **content.triton_launch;
    } else if (content.triton_launch.has_value()) {
      // The metadata's text alone decides such an error.
      CopyError(content.triton_launch->status(), own.mutable_triton_launch()->mutable_error());
    }
    if (content.package != nullptr) SetPackage(*content.package, own.mutable_package());
    if (const auto& links = content.host_links; links.has_value()) {
      own.mutable_host_links()->mutable_sonames()->Assign(links->begin(), links->end());
    }
    if (content.libcuda != nullptr) *own.mutable_libcuda() = *content.libcuda;
    own.set_text(content.text);
    own.set_link_target(content.link_target);
    own.set_is_unknown_archive(content.is_unknown_archive);
    own.set_is_garbled_code(content.is_garbled_code);
    own.set_digest(content.digest);
    *layer.add_contents() = std::move(own);
    return indices_[&content] = layer.contents_size() - 1;
  }

  stored::Layer layer;
  bool has_transient_error = false;

 private:
  static void CopyError(const absl::Status& error, stored::Error* own) {
    own->set_code(error.raw_code());
    own->set_message(error.message());
  }

  void SetError(const absl::Status& error, stored::Error* own) {
    has_transient_error |= !absl::IsDataLoss(error) && !absl::IsUnimplemented(error);
    CopyError(error, own);
  }

  void SetCode(PendingPart& code, stored::Code* own) {
    absl::StatusOr<v1::Part> part = code.Finished();
    if (!part.ok()) return SetError(part.status(), own->mutable_error());
    own->set_part(layer.facts().parts_size());
    *layer.mutable_facts()->add_parts() = *std::move(part);
  }

  void SetListing(const Listing& listing, stored::Listing* own) {
    for (const auto& [path, content] : listing.files) {
      stored::File* file = own->add_files();
      file->set_path(path);
      file->set_content(Add(*content));
    }
    for (const auto& [hash, is_folder] : listing.is_folder) {
      (is_folder ? own->mutable_folder_hashes() : own->mutable_other_hashes())->Add(hash);
    }
    own->mutable_whiteouts()->Assign(listing.whiteouts.begin(), listing.whiteouts.end());
    own->set_is_static_library(listing.is_static_library);
    own->set_lacks_end(listing.lacks_end);
    own->set_is_compressed(listing.is_compressed);
    if (listing.root.has_value()) *own->mutable_root() = *listing.root;
  }

  static void SetPackage(const PackageMetadata& metadata, stored::PackageMetadata* own) {
    *own->mutable_package() = metadata.package;
    own->set_depth(metadata.depth);
    own->mutable_files()->Assign(metadata.files.begin(), metadata.files.end());
    own->set_owns_every_file(metadata.owns_every_file);
    for (const auto& [name, version] : metadata.dpkg_versions) {
      own->add_dpkg_names(name);
      own->add_dpkg_versions(version);
    }
  }

  absl::flat_hash_map<const Content*, uint32_t> indices_;
};

// Whether each index is in range, and no file lies deeper than a scan goes.
bool IsWellFormed(const stored::Layer& layer, int most_depth) {
  constexpr int kDeepestMetadata = 8;
  std::vector<int> depths;
  for (const stored::Content& content : layer.contents()) {
    int depth = 0;
    for (const stored::File& file : content.archive().files()) {
      if (file.content() >= depths.size()) return false;
      depth = std::max(depth, depths[file.content()] + 1);
    }
    const stored::PackageMetadata& package = content.package();
    const bool lacks_part =
        content.code().has_part() &&
        std::cmp_greater_equal(content.code().part(), layer.facts().parts_size());
    if (depths.emplace_back(depth) > most_depth || lacks_part ||
        package.depth() > kDeepestMetadata ||
        package.dpkg_names_size() != package.dpkg_versions_size() ||
        !std::ranges::all_of(content.archive().whiteouts(), IsWhiteout)) {
      return false;
    }
  }
  return !depths.empty() && (layer.facts().parts().empty() || ValidateWorkload(layer.facts()).ok());
}

absl::Status StatusOf(const stored::Error& error) {
  return {static_cast<absl::StatusCode>(error.code()), error.message()};
}

std::shared_ptr<Listing> ListingOf(const stored::Listing& own,
                                   const std::vector<std::shared_ptr<const Content>>& contents) {
  auto listing = std::make_shared<Listing>();
  for (const stored::File& file : own.files()) {
    listing->files.emplace_hint(listing->files.end(), file.path(), contents[file.content()]);
  }
  for (const uint64_t hash : own.folder_hashes()) listing->is_folder[hash] = true;
  for (const uint64_t hash : own.other_hashes()) listing->is_folder[hash] = false;
  listing->whiteouts.assign(own.whiteouts().begin(), own.whiteouts().end());
  listing->is_static_library = own.is_static_library();
  listing->lacks_end = own.lacks_end();
  listing->is_compressed = own.is_compressed();
  if (own.has_root()) listing->root = own.root();
  return listing;
}

std::shared_ptr<PackageMetadata> MetadataOf(const stored::PackageMetadata& own) {
  auto metadata = std::make_shared<PackageMetadata>(PackageMetadata{
      own.package(), own.depth(), {own.files().begin(), own.files().end()}, own.owns_every_file()});
  for (int i = 0; i < own.dpkg_names_size(); ++i)
    metadata->dpkg_versions[own.dpkg_names(i)] = own.dpkg_versions(i);
  return metadata;
}

Content ContentOf(const stored::Content& own,
                  const std::vector<std::shared_ptr<const Content>>& earlier, v1::Workload& facts) {
  Content content{.error = StatusOf(own.error()),
                  .text = own.text(),
                  .link_target = own.link_target(),
                  .is_unknown_archive = own.is_unknown_archive(),
                  .is_garbled_code = own.is_garbled_code(),
                  .digest = own.digest()};
  if (own.has_code()) {
    content.code = std::make_shared<PendingPart>();
    content.code->Fail(StatusOf(own.code().error()));
    if (own.code().has_part())
      content.code->part = std::move(*facts.mutable_parts(static_cast<int>(own.code().part())));
  }
  if (own.has_archive()) content.archive = ListingOf(own.archive(), earlier);
  if (const absl::Status error = StatusOf(own.triton_launch().error()); !error.ok()) {
    content.triton_launch = error;
  } else if (own.has_triton_launch()) {
    content.triton_launch = own.triton_launch().launch();
  }
  if (own.has_package()) content.package = MetadataOf(own.package());
  if (own.has_host_links()) {
    content.host_links.emplace(own.host_links().sonames().begin(),
                               own.host_links().sonames().end());
  }
  if (own.has_libcuda()) content.libcuda = std::make_shared<const v1::Libcuda>(own.libcuda());
  return content;
}

}  // namespace

std::optional<std::string> WriteLayerEntry(const std::string& key, const Content& layer,
                                           const KernelTable& kernels) {
  EntryWriter writer;
  writer.Add(layer);
  if (writer.has_transient_error) return std::nullopt;
  writer.layer.set_key(key);
  kernels.CopyTo(writer.layer.mutable_facts());
  return writer.layer.SerializeAsString();
}

std::shared_ptr<const Content> ReadLayerEntry(const std::string& key, std::string_view entry,
                                              KernelTable& kernels, Budget& budget) {
  stored::Layer layer;
  if (!layer.ParseFromString(entry) || layer.key() != key ||
      !IsWellFormed(layer, budget.limits().depth))
    return nullptr;
  // A limit that is passed here ends the scan.
  budget.Keep(kernels.AddAll(layer.mutable_facts())).IgnoreError();
  std::vector<std::shared_ptr<const Content>> contents;
  for (const stored::Content& own : layer.contents()) {
    budget.AddEntries(own.archive().folder_hashes_size() + own.archive().other_hashes_size())
        .IgnoreError();
    if (!budget.Keep(kListedBytes + own.ByteSizeLong()).ok()) return nullptr;
    contents.push_back(
        std::make_shared<const Content>(ContentOf(own, contents, *layer.mutable_facts())));
  }
  return contents.back();
}

}  // namespace launchgate
