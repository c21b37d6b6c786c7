#include "lib/workload/scan/collector.h"

#include <algorithm>
#include <filesystem>

#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/check/known_libraries.h"
#include "lib/workload/scan/container_image.h"
#include "lib/workload/scan/file_reader.h"

namespace launchgate {
namespace {

namespace fs = std::filesystem;

std::string Join(const std::string& folder, std::string_view name) {
  return name.empty() ? folder : absl::StrCat(folder, folder.ends_with('/') ? "" : "/", name);
}

const Content* Beside(const Files& files, fs::path path, const char* extension) {
  const auto found = files.find(path.replace_extension(extension));
  return found != files.end() ? found->second.get() : nullptr;
}

// A .conda file is a zip of two tar archives, whose names only repeat its own.
bool IsCondaPayload(const Files& files, const std::string& name) {
  return files.size() <= 2 && name.starts_with("pkg-") && name.ends_with(".tar.zst");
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
  if (content.is_compat_driver) {
    workload_.set_compat_driver(
        std::max<std::string_view>(workload_.compat_driver(), CompatDriverVersion(path)));
  } else if (content.code != nullptr) {
    ABSL_ASSIGN_OR_RETURN(v1::Part part, content.code->Take());
    part.set_linked(linked);
    if (!part.fatbins().empty() || part.cuda_runtime() != 0) AddPart(path, std::move(part));
  } else if (content.archive != nullptr && content.archive->is_static_library) {
    return AddStaticLibrary(path, *content.archive);
  } else if (content.archive != nullptr) {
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
    const absl::StatusOr<v1::Part> object = content->code->Take();
    ABSL_RETURN_IF_ERROR(WithPrefix(name, object.status()));
    whole.MergeFrom(*object);
  }
  whole.set_kind(v1::PART_KIND_BINARY);
  if (!whole.fatbins().empty()) AddPart(path, std::move(whole));
  return absl::OkStatus();
}

absl::Status Collector::AddFiles(const std::string& path, Files files) {
  for (ImageFolder& folder : TakeImages(&files, context_.processor())) {
    const std::string folder_path = Join(path, folder.path);
    if (folder.path.empty()) {
      ABSL_RETURN_IF_ERROR(folder.images.status());
    }
    AddUnreadable(folder_path, folder.images.status());
    if (!folder.images.ok()) continue;
    for (ContainerImage& image : *folder.images) {
      ABSL_RETURN_IF_ERROR(AddFiles(Join(folder_path, image.name), std::move(image.files)));
    }
  }
  for (const auto& [name, content] : files) {
    if (IsCondaPayload(files, name)) {
      ABSL_RETURN_IF_ERROR(WithPrefix(name, AddFile(path, *content)));
    } else if (!AddIfTriton(path, name, files)) {
      AddUnreadable(Join(path, name), AddFile(Join(path, name), *content));
    }
  }
  return absl::OkStatus();
}

bool Collector::AddIfTriton(const std::string& folder, const std::string& name,
                            const Files& files) {
  const bool is_ptx = name.ends_with(".ptx");
  if (!is_ptx && !name.ends_with(".cubin")) return false;
  const Content* metadata = Beside(files, name, ".json");
  if (metadata == nullptr || !metadata->triton_launch.has_value()) return false;
  // The cubin is what Triton loads.
  if (is_ptx && Beside(files, name, ".cubin") != nullptr) return true;
  const absl::StatusOr<v1::Launch>& launch = *metadata->triton_launch;
  const std::string path = Join(folder, name);
  const int part = workload_.parts_size();
  const absl::Status status =
      launch.ok() ? AddFile(path, *files.at(name)) : WithPrefix("its metadata", launch.status());
  AddUnreadable(path, status);
  if (workload_.parts_size() != part + 1) return true;
  workload_.mutable_parts(part)->set_kind(v1::PART_KIND_TRITON_KERNEL);
  if (status.ok()) {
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
  for (v1::Part& part : *saved.mutable_parts()) {
    ABSL_RETURN_IF_ERROR(context_.budget.Keep(context_.kernels.Add(saved, &part)));
    *workload_.add_parts() = std::move(part);
  }
  for (const std::string& note : saved.notes()) AddNote(note);
  workload_.set_compat_driver(std::max(workload_.compat_driver(), saved.compat_driver()));
  return absl::OkStatus();
}

v1::Workload Collector::Finish() {
  if (std::ranges::any_of(workload_.parts(), HasRelocatableKernels)) {
    AddNote("some code is relocatable (-rdc): its device link must be for the same targets");
  }
  if (!workload_.compat_driver().empty()) {
    AddNote(absl::StrCat("it brings libcuda ", workload_.compat_driver(),
                         " (cuda-compat), which a data-centre GPU uses if its own is older"));
  }
  context_.kernels.MoveTo(&workload_);
  return std::move(workload_);
}

}  // namespace launchgate
