// Works out which libcuda a container's processes load.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lib/check/container_runtimes.h"
#include "lib/check/gpu_host.h"

namespace launchgate {

inline constexpr std::string_view kToolkitCompatFolder = "/usr/local/cuda/compat";
inline constexpr std::string_view kToolkitCompatFolderOnOrin = "/usr/local/cuda/compat_orin";
inline constexpr std::string_view kGkeDriverFolder = "/usr/local/nvidia/lib64";

// Whether the container toolkit may put the node's libcuda in this folder of the image.
bool IsSystemLibraryFolder(const v1::ContainerImage& image, std::string_view folder);

// The absolute folders of LD_LIBRARY_PATH, in their plainest spelling.
std::vector<std::string> FoldersOfLibraryPath(std::string_view library_path);

// The folder of the library's file.
std::string_view FolderOf(const v1::Libcuda& libcuda);
// 0 if neither the library's name nor its note tells.
int BranchOf(const v1::Libcuda& libcuda);
int CudaOf(const v1::Libcuda& libcuda);

struct LibcudaChoice {
  enum class By : uint8_t {
    kNode,
    // No libcuda is on the loader's path.
    kNothing,
    kLibraryPath,
    kLdSoConf,
    kSystemFolder,
    kToolkit,
    // NVIDIA's NGC images try their cuda-compat at start-up, and link it only if it works.
    kEntrypoint,
  };

  By by = By::kNode;
  // Null for kNode and kNothing.
  const v1::Libcuda* libcuda = nullptr;
  // For kLibraryPath: the folder as the variable names it.
  std::string_view folder;
  // Where the choice is one of several: when it is made, as in "unless ..., ".
  std::string_view condition;
};

// Gives several where the runtime's release, the node's system or the container's command decides.
// The choices refer to `image` and `library_path`.
std::vector<LibcudaChoice> ChooseLibcuda(const v1::ContainerImage& image,
                                         std::span<const std::string> library_path,
                                         const ContainerRuntime& runtime, const GpuHost& host);

}  // namespace launchgate
