#include "lib/admission/unseen_devices.h"

#include <set>

#include "absl/algorithm/container.h"

namespace launchgate {

UnseenDevices FindUnseenDevices(const worker::v1::Reply& listed) {
  if (listed.nvml_devices_size() <= listed.uuids_size()) return {};
  std::set<std::string_view> seen_kinds;
  std::vector<const worker::v1::NvmlDevice*> others;
  for (const worker::v1::NvmlDevice& device : listed.nvml_devices()) {
    if (!absl::c_linear_search(listed.uuids(), device.uuid())) {
      others.push_back(&device);
    } else if (!device.name().empty()) {
      seen_kinds.insert(device.name());
    }
  }
  UnseenDevices unseen;
  for (const worker::v1::NvmlDevice* device : others) {
    unseen.compute_capabilities.push_back(device->compute_capability());
    unseen.other_kinds = unseen.other_kinds || !seen_kinds.contains(device->name());
  }
  // The count stays NVML's even if it spells a UUID otherwise than CUDA does.
  unseen.compute_capabilities.resize(listed.nvml_devices_size() - listed.uuids_size());
  return unseen;
}

}  // namespace launchgate
