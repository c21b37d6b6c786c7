// The node labels that placement reads, assumes or selects by.
#pragma once

#include <array>
#include <string_view>

namespace launchgate::label {

inline constexpr const char* kArch = "kubernetes.io/arch";
inline constexpr const char* kHostname = "kubernetes.io/hostname";

// The daemon's own.
inline constexpr const char* kFingerprint = "launchgate.io/fingerprint";
inline constexpr const char* kReady = "launchgate.io/ready";
inline constexpr const char* kMixed = "launchgate.io/mixed";
inline constexpr const char* kProduct = "launchgate.io/product";
inline constexpr const char* kMinCapability = "launchgate.io/min-compute-capability";
inline constexpr const char* kMaxCapability = "launchgate.io/max-compute-capability";
inline constexpr const char* kDriverCuda = "launchgate.io/driver-cuda-version";

// GPU Feature Discovery's.
inline constexpr const char* kGfdProduct = "nvidia.com/gpu.product";
inline constexpr const char* kGfdComputeMajor = "nvidia.com/gpu.compute.major";
inline constexpr const char* kGfdComputeMinor = "nvidia.com/gpu.compute.minor";
inline constexpr const char* kGfdDriver = "nvidia.com/cuda.driver-version.full";
// The three numbers of the driver's version, and the labels that releases before 0.15 have for
// them.
inline constexpr std::array kGfdDriverParts = {"nvidia.com/cuda.driver-version.major",
                                               "nvidia.com/cuda.driver-version.minor",
                                               "nvidia.com/cuda.driver-version.revision"};
inline constexpr std::array kOldGfdDriverParts = {
    "nvidia.com/cuda.driver.major", "nvidia.com/cuda.driver.minor", "nvidia.com/cuda.driver.rev"};
// Ends the product's name where the GPU is shared by time slices or by MPS.
inline constexpr std::string_view kSharedSuffix = "-SHARED";

// Autoscalers know these of a node before it exists.
inline constexpr std::array kCloudGpuNames = {
    "karpenter.k8s.aws/instance-gpu-name", "cloud.google.com/gke-accelerator",
    "k8s.amazonaws.com/accelerator", "kubernetes.azure.com/accelerator"};
inline constexpr const char* kKarpenterPool = "karpenter.sh/nodepool";

}  // namespace launchgate::label
