// Chooses among the platforms of a container image, as a host does.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "launchgate/v1/check.pb.h"

namespace launchgate {

// The position of the host's own processor; or else of x86-64; or else 0. `host` may be empty.
size_t ChoosePlatform(std::span<const std::string_view> platforms, std::string_view host);

// What a host with one processor takes of a valid workload.
class HostPlatform {
 public:
  HostPlatform(const v1::Workload& workload, std::string_view processor);

  // Indices into the workload's container images, ascending.
  const std::vector<uint32_t>& images() const { return images_; }
  bool Takes(const v1::Part& part) const;

 private:
  std::vector<uint32_t> images_;
};

// The processor to judge for where no GPU says: that of the options, or else that of most parts.
// Empty if no part has one.
std::string MainProcessor(const v1::Workload& workload, const v1::CheckOptions& options);

// The processors of the container images that have several platforms.
std::vector<std::string> ProcessorsToChooseFrom(const v1::Workload& workload);

}  // namespace launchgate
