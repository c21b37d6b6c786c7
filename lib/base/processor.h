// A host's processor has one name from `uname -m`, which is used here, and another among
// containers.
#pragma once

#include <array>
#include <string>
#include <string_view>

namespace launchgate {

// What a host is taken to have where nothing says.
inline constexpr std::string_view kUsualProcessor = "x86_64";

// Those that NVIDIA's driver runs on.
inline constexpr std::array<std::string_view, 3> kGpuHostProcessors = {kUsualProcessor, "aarch64",
                                                                       "ppc64le"};

// As OCI images and Kubernetes name it.
inline std::string OciArchitecture(std::string_view processor) {
  if (processor.empty() || processor == kUsualProcessor) return "amd64";
  return std::string(processor == "aarch64" ? "arm64" : processor);
}

inline std::string ProcessorOfOciArchitecture(std::string_view architecture) {
  if (architecture == "amd64") return std::string(kUsualProcessor);
  return std::string(architecture == "arm64" ? "aarch64" : architecture);
}

}  // namespace launchgate
