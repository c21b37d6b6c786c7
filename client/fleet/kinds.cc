#include "client/fleet/kinds.h"

#include <algorithm>

#include "client/fleet/label_keys.h"
#include "lib/base/capability.h"
#include "lib/base/processor.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/device/labels.h"
#include "lib/policy/plan.h"

namespace launchgate {

absl::Status StateDriver(std::string_view driver, std::span<v1::Device> devices) {
  v1::Launch launch;
  launch.set_driver_cuda_version(AsUtf8(driver));
  const absl::StatusOr<LaunchSpec> spec = ParseOpenLaunch(launch);
  if (!spec.ok() || driver.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the driver is \"", Printable(driver, 32),
                     "\"; write its version as nvidia-smi shows it, such as 535.183.01"));
  }
  for (v1::Device& device : devices) {
    device.set_stated_driver(driver);
    device.mutable_caps()->clear_driver_version();
    device.mutable_caps()->set_driver_cuda_version(VersionText(spec->driver_cuda_version));
  }
  return absl::OkStatus();
}

v1::ListDevicesResponse NodeOfDevices(std::vector<v1::Device> devices) {
  v1::ListDevicesResponse node;
  for (v1::Device& device : devices) {
    device.mutable_caps()->set_ordinal(node.devices_size());
    *node.add_devices() = std::move(device);
  }
  return node;
}

LabelMap LabelsFromDaemon(const v1::ListDevicesResponse& gpus) {
  const LabelList written = DaemonLabels(gpus.devices(), gpus.fingerprint());
  LabelMap labels(written.begin(), written.end());
  labels[label::kArch] = OciArchitecture(gpus.devices(0).processor());
  return labels;
}

FleetNode AssumedNode(const NodeKind& kind) {
  FleetNode node{.name = kind.gpus.node_name(), .labels = LabelsFromDaemon(kind.gpus)};
  LabelMap& labels = node.labels;
  if (kind.source == KindSource::kSiteFile) {
    // A site's profile may be only the nearest model to the real one.
    std::erase_if(labels, [](const auto& each) {
      return each.first != label::kArch && each.first != label::kMinCapability &&
             each.first != label::kMaxCapability && each.first != label::kDriverCuda;
    });
  }
  labels["kubernetes.io/os"] = "linux";
  if (!node.name.empty()) labels[label::kHostname] = node.name;
  const v1::Device& first = kind.gpus.devices(0);
  if (labels.contains(label::kProduct) && !first.caps().mig()) {
    labels[label::kGfdProduct] = labels[label::kProduct];
  }
  if (std::ranges::all_of(kind.gpus.devices(), [&](const v1::Device& device) {
        return CapabilityOf(device.caps()) == CapabilityOf(first.caps());
      })) {
    labels[label::kGfdComputeMajor] = absl::StrCat(first.caps().compute_major());
    labels[label::kGfdComputeMinor] = absl::StrCat(first.caps().compute_minor());
  }
  const std::string& driver =
      first.stated_driver().empty() ? first.caps().driver_version() : first.stated_driver();
  // A stated driver may be a CUDA release, which names no branch.
  if (const std::string branch = driver.substr(0, driver.find('.')); branch.size() == 3) {
    labels[label::kGfdDriverParts[0]] = labels[label::kOldGfdDriverParts[0]] = branch;
  }
  return node;
}

}  // namespace launchgate
