#include "lib/check/libcuda_choice.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

constexpr int kOrinCapability = 87;
constexpr std::string_view kApptainerDriverFolder = "/.singularity.d/libs";

// /usr/lib64 and /lib64 are the same folder.
std::string_view WithoutUsr(std::string_view folder) {
  return absl::StripPrefix(absl::StripSuffix(folder, "/"), "/usr");
}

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
  bool Add(By by, const v1::Libcuda* libcuda, std::string_view folder = "") {
    if (libcuda != nullptr) choices_.push_back({by, libcuda, folder, condition_});
    return libcuda != nullptr;
  }

  // Returns whether the loader surely finds a libcuda there.
  bool SearchFolder(const std::string& folder) {
    if (runtime_.injects_driver && IsSystemLibraryFolder(image_, folder)) {
      AddFromSystemFolder();
      // Debian and Ubuntu, on which most images and nodes are built, keep libraries elsewhere.
      if (WithoutUsr(folder) != "/lib64") return true;
      condition_ = "unless the node's libcuda is mounted in /usr/lib64, ";
      return false;
    }
    if ((runtime_.id == v1::CONTAINER_RUNTIME_GKE && folder == kGkeDriverFolder) ||
        (runtime_.id == v1::CONTAINER_RUNTIME_APPTAINER && folder == kApptainerDriverFolder)) {
      choices_.push_back({By::kNode});
      return true;
    }
    if (Add(By::kLibraryPath, InFolder(folder), folder)) return true;
    // An NGC image has compat/lib on its path, and its entrypoint links that to compat/lib.real.
    const v1::Libcuda* linked_later = InFolder(folder + ".real");
    if (linked_later != nullptr && IsOfNewerBranch(*linked_later))
      Add(By::kEntrypoint, linked_later);
    return false;
  }

  void SearchAfterLibraryPath() {
    if (const v1::Libcuda* compat = runtime_.injects_driver ? CompatToEnable() : nullptr) {
      Add(By::kToolkit, compat);
      const auto& branches = compat->branches();
      const bool is_unlisted =
          !branches.empty() && std::ranges::count(branches, host_.driver.branch()) == 0;
      if (runtime_.id != v1::CONTAINER_RUNTIME_CDI || !is_unlisted) return;
      // Later releases read the library's note, and leave such a cuda-compat alone.
      choices_.back().condition = "before the toolkit's release 1.19, ";
    }
    const v1::Libcuda* listed =
        First([](const v1::Libcuda& each) { return !each.listed_by().empty(); });
    if (runtime_.follows_ld_so_conf && Add(By::kLdSoConf, listed)) return;
    if (runtime_.id == v1::CONTAINER_RUNTIME_APPTAINER) return choices_.push_back({By::kNode});
    AddFromSystemFolder();
  }

  const v1::Libcuda* CompatToEnable() const {
    const std::string_view folder = host_.compute_capability == kOrinCapability
                                        ? kToolkitCompatFolderOnOrin
                                        : kToolkitCompatFolder;
    return First([&](const v1::Libcuda& each) {
      return each.toolkit_folder() == folder && IsOfNewerBranch(each);
    });
  }

  // Where the toolkit adds the node's libcuda beside the image's, ldconfig takes the newer.
  void AddFromSystemFolder() {
    const v1::Libcuda* own = First([&](const v1::Libcuda& each) {
      return IsSystemLibraryFolder(image_, FolderOf(each)) &&
             (!runtime_.injects_driver ||
              std::is_lt(host_.driver.CompareWith(VersionNumbers(each.version()))));
    });
    if (!Add(By::kSystemFolder, own))
      choices_.push_back({runtime_.injects_driver ? By::kNode : By::kNothing});
  }

  bool IsOfNewerBranch(const v1::Libcuda& libcuda) const {
    return BranchOf(libcuda) > host_.driver.branch();
  }

  const v1::ContainerImage& image_;
  const ContainerRuntime& runtime_;
  const GpuHost& host_;
  std::vector<LibcudaChoice> choices_;
  // For the choices that are still to come.
  std::string_view condition_;
};

}  // namespace

bool IsSystemLibraryFolder(const v1::ContainerImage& image, std::string_view folder) {
  const std::string processor = image.processor() == "ppc64le" ? "powerpc64le" : image.processor();
  folder = WithoutUsr(folder);
  return folder == "/lib64" ||
         (absl::ConsumePrefix(&folder, "/lib/") && absl::ConsumeSuffix(&folder, "-linux-gnu") &&
          (processor.empty() ? folder != "i386" : folder == processor));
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
