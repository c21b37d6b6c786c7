#include "lib/check/libcuda_choice.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

constexpr int kOrinCapability = 87;

class LibcudaChooser {
 public:
  using By = LibcudaChoice::By;

  LibcudaChooser(const v1::ContainerImage& image, const ContainerRuntime& runtime,
                 const GpuHost& host)
      : image_(image), runtime_(runtime), host_(host) {}

  std::vector<LibcudaChoice> Choose(std::span<const std::string> library_path) {
    if (std::ranges::none_of(library_path,
                             [&](const std::string& folder) { return SearchFolder(folder); })) {
      SearchAfterLibraryPath();
    }
    return std::move(choices_);
  }

 private:
  const v1::Libcuda* First(auto matches) const {
    const auto found = std::ranges::find_if(image_.libcudas(), matches);
    return found != image_.libcudas().end() ? &*found : nullptr;
  }

  const v1::Libcuda* InFolder(const std::string& folder) const {
    return First(
        [&](const v1::Libcuda& each) { return std::ranges::count(each.folders(), folder) != 0; });
  }

  // Returns whether there was a libcuda to add.
  bool Add(By by, const v1::Libcuda* libcuda) {
    if (libcuda != nullptr) choices_.push_back({by, libcuda});
    return libcuda != nullptr;
  }

  // Returns whether the loader finds a libcuda there.
  bool SearchFolder(const std::string& folder) {
    if (runtime_.is_toolkit && IsSystemLibraryFolder(folder)) {
      AddFromSystemFolder();
      return true;
    }
    if (runtime_.id == v1::CONTAINER_RUNTIME_GKE && folder == kGkeDriverFolder) {
      choices_.push_back({By::kNode});
      return true;
    }
    if (Add(By::kLibraryPath, InFolder(folder))) return true;
    const v1::Libcuda* linked_later = InFolder(folder + ".real");
    if (linked_later != nullptr && IsOfNewerBranch(*linked_later))
      Add(By::kEntrypoint, linked_later);
    return false;
  }

  void SearchAfterLibraryPath() {
    if (runtime_.is_toolkit && AddEnabledCompat()) return;
    if (runtime_.follows_ld_so_conf && Add(By::kLdSoConf, First([](const v1::Libcuda& each) {
                                             return !each.listed_by().empty();
                                           }))) {
      return;
    }
    if (runtime_.id == v1::CONTAINER_RUNTIME_APPTAINER) return choices_.push_back({By::kNode});
    AddFromSystemFolder();
  }

  // Returns whether every release of the runtime loads the image's cuda-compat.
  bool AddEnabledCompat() {
    const std::string_view folder = host_.compute_capability == kOrinCapability
                                        ? kToolkitCompatFolderOnOrin
                                        : kToolkitCompatFolder;
    const v1::Libcuda* compat = First([&](const v1::Libcuda& each) {
      return each.toolkit_folder() == folder && IsOfNewerBranch(each);
    });
    if (!Add(By::kToolkit, compat)) return false;
    // From release 1.19 on, CDI mode reads the library's note first.
    return runtime_.id != v1::CONTAINER_RUNTIME_CDI || compat->branches().empty() ||
           std::ranges::count(compat->branches(), host_.driver.branch()) != 0;
  }

  // Where the toolkit adds the node's libcuda beside the image's, ldconfig takes the newer.
  void AddFromSystemFolder() {
    const v1::Libcuda* own = First([&](const v1::Libcuda& each) {
      return IsSystemLibraryFolder(FolderOf(each)) &&
             (!runtime_.is_toolkit ||
              std::is_lt(host_.driver.CompareWith(VersionNumbers(each.version()))));
    });
    if (!Add(By::kSystemFolder, own))
      choices_.push_back({runtime_.is_toolkit ? By::kNode : By::kNothing});
  }

  bool IsOfNewerBranch(const v1::Libcuda& libcuda) const {
    return BranchOf(libcuda) > host_.driver.branch();
  }

  const v1::ContainerImage& image_;
  const ContainerRuntime& runtime_;
  const GpuHost& host_;
  std::vector<LibcudaChoice> choices_;
};

}  // namespace

bool IsSystemLibraryFolder(std::string_view folder) {
  folder = absl::StripPrefix(absl::StripSuffix(folder, "/"), "/usr");
  return folder == "/lib64" || folder == "/lib/x86_64-linux-gnu" ||
         folder == "/lib/aarch64-linux-gnu" || folder == "/lib/powerpc64le-linux-gnu";
}

std::vector<std::string> FoldersOfLibraryPath(std::string_view library_path) {
  std::vector<std::string> folders;
  for (const std::string_view folder : absl::StrSplit(library_path, absl::ByAnyChar(":;"))) {
    if (!folder.starts_with('/')) continue;
    folders.emplace_back(
        absl::StripSuffix(std::filesystem::path(folder).lexically_normal().native(), "/"));
  }
  return folders;
}

std::string_view FolderOf(const v1::Libcuda& libcuda) {
  return std::string_view(libcuda.path()).substr(0, libcuda.path().rfind('/'));
}

int BranchOf(const v1::Libcuda& libcuda) {
  constexpr uint32_t kLargestBranch = 9999;
  const std::vector<uint32_t> version = VersionNumbers(libcuda.version());
  if (version.empty() && libcuda.branches().empty()) return 0;
  return static_cast<int>(std::min(
      version.empty() ? std::ranges::max(libcuda.branches()) : version[0], kLargestBranch));
}

int CudaOf(const v1::Libcuda& libcuda) {
  const int noted = ParseVersion(libcuda.cuda_version());
  return noted != 0 ? noted : CudaOfBranch(BranchOf(libcuda));
}

std::vector<LibcudaChoice> ChooseLibcuda(const v1::ContainerImage& image,
                                         std::span<const std::string> library_path,
                                         const ContainerRuntime& runtime, const GpuHost& host) {
  return LibcudaChooser(image, runtime, host).Choose(library_path);
}

}  // namespace launchgate
