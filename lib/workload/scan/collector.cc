#include "lib/workload/scan/collector.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/check/known_libraries.h"
#include "lib/check/members.h"
#include "lib/check/validate.h"
#include "lib/workload/image/layouts.h"
#include "lib/workload/image/loader_path.h"
#include "lib/workload/image/root_image.h"
#include "lib/workload/scan/package_owners.h"

namespace launchgate {
namespace {

namespace fs = std::filesystem;

constexpr size_t kArchivesShown = 8;

std::string Join(const std::string& folder, std::string_view name) {
  return name.empty() ? folder : absl::StrCat(folder, folder.ends_with('/') ? "" : "/", name);
}

Files::const_iterator Beside(const Files& files, fs::path path, const char* extension) {
  return files.find(path.replace_extension(extension));
}

bool IsTritonCode(const Files& files, const std::string& name) {
  if (!name.ends_with(".ptx") && !name.ends_with(".cubin")) return false;
  const auto metadata = Beside(files, name, ".json");
  return metadata != files.end() && metadata->second->triton_launch.has_value();
}

// A Triton cache has a folder for each entry.
fs::path CacheFolderOf(const fs::path& file) { return file.parent_path().parent_path(); }

std::set<fs::path> TritonCacheFolders(const Files& files) {
  std::set<fs::path> folders;
  for (const auto& [name, content] : files) {
    if (content->triton_launch.has_value()) folders.insert(CacheFolderOf(name));
  }
  return folders;
}

bool OnlyCallsDriver(const Content& content) {
  return content.code != nullptr && content.code->part.fatbins().empty() &&
         !content.code->part.driver_calls().empty();
}

// A .conda file is a zip of two tar archives, whose names only repeat its own: pkg-NAME.tar.zst
// with the files, and info-NAME.tar.zst. Replaces the two with the files and the package's index.
absl::Status UnwrapCondaPackage(Files* files) {
  if (files->empty() || files->size() > 2) return absl::OkStatus();
  const auto [name, payload] = *files->rbegin();
  if (!name.starts_with("pkg-") || !name.ends_with(".tar.zst")) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(WithPrefix(name, payload->error));
  if (payload->archive == nullptr || payload->archive->lacks_end) return absl::OkStatus();
  files->erase(name);
  if (const auto info = files->find("info" + name.substr(3));
      info != files->end() && info->second->archive != nullptr) {
    Files metadata = files->extract(info).mapped()->archive->files;
    files->insert(metadata.extract("info/index.json"));
  }
  files->insert(payload->archive->files.begin(), payload->archive->files.end());
  return absl::OkStatus();
}

bool HasRelocatableKernels(const v1::Part& part) {
  if (IsNvidiaLibrary(part.soname())) return false;
  return std::ranges::any_of(part.fatbins(), [](const v1::FatbinFacts& fatbin) {
    return std::ranges::any_of(fatbin.images(), [](const v1::ImageFacts& image) {
      return image.module().relocatable() && !image.kernel_names().empty();
    });
  });
}

}  // namespace

v1::Part* Collector::AddPart(const std::string& path, v1::Part part) {
  part.set_path(Printable(path));
  if (image_.has_value()) part.set_container_image(*image_);
  paths_.push_back(path);
  context_.budget.Keep(part.path().size()).IgnoreError();
  return &(*workload_.add_parts() = std::move(part));
}

void Collector::AddUnreadable(const std::string& path, const absl::Status& error) {
  if (!error.ok()) AddPart(path, {})->set_error(Printable(error.message(), 500));
}

void Collector::AddNote(const std::string& note) {
  if (std::ranges::count(workload_.notes(), note) == 0) workload_.add_notes(note);
}

absl::Status Collector::AddFile(const std::string& path, const Content& content, bool linked) {
  ABSL_RETURN_IF_ERROR(content.error);
  if (content.empty() || !added_.insert(&content).second) return absl::OkStatus();
  if (content.is_unknown_archive) {
    if (IsIgnored(context_.options.check, Printable(path))) return absl::OkStatus();
    unknown_archives_.push_back(path);
    skipped_an_archive_ |= !image_.has_value();
  } else if (content.libcuda != nullptr && absl::StrContains(path, "compat/")) {
    workload_.set_compat_driver(std::max(workload_.compat_driver(), content.libcuda->version()));
  } else if (content.code != nullptr) {
    ABSL_ASSIGN_OR_RETURN(v1::Part part, content.code->Finished());
    part.set_linked(linked);
    if (BearsOnGpu(part) || part.cuda_runtime() != 0) AddPart(path, std::move(part));
  } else if (content.archive != nullptr && content.archive->is_static_library) {
    return AddStaticLibrary(path, *content.archive);
  } else if (content.archive != nullptr && content.archive->root.has_value()) {
    return AddImage(path, ImageOfRoot(*content.archive->root, content.archive->files));
  } else if (content.archive != nullptr) {
    // Within an image the archive is as it was shipped, and some, such as Alpine's, have no end.
    if (content.archive->lacks_end && !image_.has_value()) {
      return absl::DataLossError(
          "the tar archive is cut short or damaged: its end is missing, or has data behind it");
    }
    return AddFiles(path, content.archive->files);
  }
  return absl::OkStatus();
}

absl::Status Collector::AddStaticLibrary(const std::string& path, const Listing& library) {
  v1::Part whole;
  for (const auto& [name, content] : library.files) {
    if (content->code == nullptr) {
      // A Debian package is such an archive too.
      ABSL_RETURN_IF_ERROR(WithPrefix(name, AddFile(Join(path, name), *content)));
      continue;
    }
    const absl::StatusOr<v1::Part> object = content->code->Finished();
    ABSL_RETURN_IF_ERROR(WithPrefix(name, object.status()));
    whole.MergeFrom(*object);
  }
  whole.set_kind(v1::PART_KIND_BINARY);
  if (!whole.fatbins().empty()) AddPart(path, std::move(whole));
  return absl::OkStatus();
}

absl::Status Collector::AddFiles(const std::string& path, Files files,
                                 const std::string& folder_name) {
  ABSL_RETURN_IF_ERROR(UnwrapCondaPackage(&files));
  // An image within an image is on the outer one's hosts.
  const std::vector<std::string> hosts =
      image_.has_value() ? std::vector{workload_.container_images(*image_).processor()}
                         : context_.Hosts();
  for (ImageFolder& folder : TakeImages(&files, hosts)) {
    const std::string folder_path = Join(path, absl::StripSuffix(folder.path, "/"));
    if (folder.path.empty()) {
      ABSL_RETURN_IF_ERROR(folder.images.status());
    }
    AddUnreadable(folder_path, folder.images.status());
    if (!folder.images.ok()) continue;
    for (ContainerImage& image : *folder.images) {
      ABSL_RETURN_IF_ERROR(AddImage(folder_path, std::move(image)));
    }
  }
  std::erase_if(files, [](const auto& file) { return !file.second->link_target.empty(); });
  const PackageOwners owners(files, folder_name);
  const std::set<fs::path> triton_caches = TritonCacheFolders(files);
  const int launches_before = workload_.launches_size();
  size_t left_out = 0;
  size_t broken_links = 0;
  for (const auto& [name, content] : files) {
    broken_links += content->is_broken_link ? 1 : 0;
    if (content->empty()) continue;
    if (const auto sandbox = SandboxOfScript(name); sandbox.has_value() && !image_.has_value()) {
      AddNote(Printable(absl::StrCat(Join(path, *sandbox),
                                     " is an Apptainer sandbox, whose start-up is judged only if "
                                     "that folder is named itself"),
                        1000));
    }
    // Triton keeps its launchers among its kernels, and builds them again on another host.
    if (OnlyCallsDriver(*content) && triton_caches.contains(CacheFolderOf(name))) continue;
    const int first_part = workload_.parts_size();
    if (content->triton_launch.has_value()) {
      left_out += AddTritonEntry(path, name, files) ? 0 : 1;
    } else if (!IsTritonCode(files, name)) {
      AddUnreadable(Join(path, name), AddFile(Join(path, name), *content));
    }
    if (const v1::Package* owner = owners.OwnerOf(name)) SetOwner(*owner, *content, first_part);
  }
  if (left_out != 0) {
    AddNote(absl::StrCat("left out ", Counted(left_out, "kernel"),
                         " of Triton's for another backend, or with no cubin or PTX"));
  }
  if (broken_links != 0 && workload_.launches_size() != launches_before) {
    AddNote(absl::StrCat("left out ", Counted(broken_links, "broken or looping link"),
                         " named *.json"));
  }
  return absl::OkStatus();
}

absl::Status Collector::AddImage(const std::string& location, ContainerImage image) {
  const std::string path = Join(location, image.name);
  const auto add_files = [&] {
    if (image.files.ok()) return AddFiles(path, *std::move(image.files));
    AddUnreadable(path, image.files.status());
    return absl::OkStatus();
  };
  // No runtime starts an image that lies within another.
  if (image_.has_value()) return add_files();
  if (workload_.container_images_size() == kMostContainerImages) {
    return context_.budget.EndAtLimit(
        absl::StrCat("there are over ", kMostContainerImages, " container images"));
  }
  image.facts.set_path(Printable(path));
  if (image.files.ok()) FindLibcudas(*image.files, &image.facts);
  image_ = workload_.container_images_size();
  *workload_.add_container_images() = std::move(image.facts);
  // Images can share a layer, and each needs the layer's parts for itself.
  auto added_outside = std::exchange(added_, {});
  const absl::Status status = add_files();
  added_ = std::move(added_outside);
  image_.reset();
  return status;
}

void Collector::SetOwner(const v1::Package& owner, const Content& content, int first_part) {
  if (content.host_links.has_value()) empty_cuda_builds_.AddHostBinary(owner, *content.host_links);
  for (int i = first_part; i < workload_.parts_size(); ++i) {
    v1::Part& part = *workload_.mutable_parts(i);
    if (!part.has_package()) *part.mutable_package() = owner;
  }
}

void Collector::NoteUnknownArchives() {
  const std::span paths(unknown_archives_);
  if (paths.empty()) return;
  AddNote(Printable(
      absl::StrCat("did not read ",
                   FirstOf(paths.first(std::min(paths.size(), kArchivesShown)), paths.size()),
                   ": the name is an archive's or an image's, but the format is not known"),
      2000));
}

std::vector<std::string> Collector::NoteEmptyCudaBuilds() {
  // A package's GPU code may be in a file that was ignored, and so not read.
  if (!context_.options.check.ignore().empty()) return {};
  std::vector<std::string> notes = empty_cuda_builds_.Notes(workload_);
  for (const std::string& note : notes) AddNote(note);
  return notes;
}

bool Collector::AddTritonEntry(const std::string& folder, const std::string& metadata,
                               const Files& files) {
  const absl::StatusOr<v1::Launch>& launch = *files.at(metadata)->triton_launch;
  // Triton loads the cubin, if there is one.
  auto code = Beside(files, metadata, ".cubin");
  if (code == files.end()) code = Beside(files, metadata, ".ptx");
  if (code == files.end() || absl::IsUnimplemented(launch.status())) return false;
  const std::string path = Join(folder, code->first);
  const int part = workload_.parts_size();
  if (!launch.ok()) {
    AddUnreadable(path, WithPrefix(fs::path(metadata).filename().native(), launch.status()));
  } else if (code->second->is_garbled_code) {
    AddUnreadable(path, absl::DataLossError("it is no cubin and no PTX"));
  } else {
    AddUnreadable(path, AddFile(path, *code->second));
  }
  if (workload_.parts_size() != part + 1) return true;
  workload_.mutable_parts(part)->set_kind(v1::PART_KIND_TRITON_KERNEL);
  if (launch.ok()) {
    v1::BatchItem* item = workload_.add_launches();
    item->set_module(part);
    *item->mutable_launch() = *launch;
  }
  return true;
}

absl::Status Collector::AddSaved(v1::Workload saved) {
  for (v1::BatchItem& item : *saved.mutable_launches()) {
    item.set_module(item.module() + workload_.parts_size());
    *workload_.add_launches() = std::move(item);
  }
  ABSL_RETURN_IF_ERROR(context_.budget.Keep(context_.kernels.AddAll(&saved)));
  for (v1::Part& part : *saved.mutable_parts()) {
    if (part.has_container_image()) {
      part.set_container_image(part.container_image() + workload_.container_images_size());
    }
    *workload_.add_parts() = std::move(part);
    paths_.emplace_back();
  }
  workload_.mutable_container_images()->MergeFrom(saved.container_images());
  for (const std::string& note : saved.notes()) AddNote(note);
  workload_.set_compat_driver(std::max(workload_.compat_driver(), saved.compat_driver()));
  return absl::OkStatus();
}

ScannedFiles Collector::Finish() {
  if (std::ranges::any_of(workload_.parts(), HasRelocatableKernels)) {
    AddNote("some code is relocatable (-rdc): its device link must be for the same targets");
  }
  if (!workload_.compat_driver().empty() && workload_.container_images().empty()) {
    AddNote(absl::StrCat("it brings libcuda ", workload_.compat_driver(),
                         " (cuda-compat), which is judged only in a container image"));
  }
  context_.kernels.MoveTo(&workload_);
  return {std::move(workload_), std::move(paths_)};
}

}  // namespace launchgate
