#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "lib/admission/compiler_id.h"
#include "lib/admission/unseen_devices.h"
#include "lib/api/devices.h"
#include "lib/base/time.h"
#include "lib/device/caps.h"

namespace launchgate {

class LiveGpu;

// The devices at one moment. Immutable once the registry has published it.
struct Snapshot {
  struct Entry {
    v1::Device device;
    CompilerId compiler;
    // Null for a profile, and while drained.
    std::shared_ptr<LiveGpu> gpu;
    // When the device was last read.
    Clock::time_point read_at = Clock::now();
  };

  absl::StatusOr<DeviceIndices> Select(std::string_view name) const {
    const auto device_at = [this](size_t i) -> const v1::Device& { return entries[i].device; };
    return SelectIndices(entries.size(), device_at, name);
  }

  google::protobuf::RepeatedPtrField<v1::Device> CopyDevices() const {
    google::protobuf::RepeatedPtrField<v1::Device> devices;
    for (const Entry& entry : entries) *devices.Add() = entry.device;
    return devices;
  }

  // Empty if the devices do not stand for the whole node.
  std::string NodeFingerprint() const {
    return unseen.other_kinds ? "" : Fingerprint(CopyDevices());
  }

  std::vector<Entry> entries;
  UnseenDevices unseen;
};

}  // namespace launchgate
