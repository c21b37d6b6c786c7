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

// Whether the toolkit may put the node's libcuda in this folder.
bool IsSystemLibraryFolder(std::string_view folder);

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
  // Null for the first two.
  const v1::Libcuda* libcuda = nullptr;
};

// Gives several where the toolkit's release or the container's command decides.
std::vector<LibcudaChoice> ChooseLibcuda(const v1::ContainerImage& image,
                                         std::span<const std::string> library_path,
                                         const ContainerRuntime& runtime, const GpuHost& host);

}  // namespace launchgate
