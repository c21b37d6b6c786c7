// Reads the GPU nodes from what `scontrol show nodes` prints.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace launchgate {

struct SlurmGpuNode {
  std::string name;
  // Empty while the node has not registered.
  std::string processor;
  std::set<std::string> features;
  // Of its GPU resources. An untyped one adds nothing.
  std::set<std::string> gpu_types;
  // From the types, or else the features. Empty if they do not tell every GPU.
  std::set<std::string> profiles;
  // From a feature; empty if none names it.
  std::string driver;
};

// Also reads the form of --oneliner. Nodes with no GPU are left out.
std::vector<SlurmGpuNode> ReadSlurmGpuNodes(std::string_view scontrol);

// Whether a feature names a GPU's model, its compute capability or its driver.
bool IsAboutGpu(const std::string& feature);

}  // namespace launchgate
