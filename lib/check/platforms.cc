#include "lib/check/platforms.h"

#include <algorithm>
#include <map>
#include <set>

#include "lib/base/processor.h"
#include "lib/check/members.h"

namespace launchgate {
namespace {

std::map<std::string_view, std::vector<std::string_view>> PlatformsByPath(
    const v1::Workload& workload) {
  std::map<std::string_view, std::vector<std::string_view>> platforms;
  for (const v1::ContainerImage& image : workload.container_images()) {
    platforms[image.path()].push_back(image.processor());
  }
  return platforms;
}

}  // namespace

size_t ChoosePlatform(std::span<const std::string_view> platforms, std::string_view host) {
  auto chosen = std::ranges::find(platforms, host);
  if (chosen == platforms.end()) chosen = std::ranges::find(platforms, kUsualProcessor);
  return chosen == platforms.end() ? 0 : chosen - platforms.begin();
}

HostPlatform::HostPlatform(const v1::Workload& workload, std::string_view processor) {
  std::map<std::string_view, std::string_view> chosen;
  for (const auto& [path, platforms] : PlatformsByPath(workload)) {
    chosen[path] = platforms[ChoosePlatform(platforms, processor)];
  }
  for (int i = 0; i < workload.container_images_size(); ++i) {
    const v1::ContainerImage& image = workload.container_images(i);
    if (image.processor() == chosen[image.path()]) images_.push_back(i);
  }
}

bool HostPlatform::Takes(const v1::Part& part) const {
  return !part.has_container_image() || std::ranges::binary_search(images_, part.container_image());
}

std::string MainProcessor(const v1::Workload& workload, const v1::CheckOptions& options) {
  if (!options.processor().empty()) return options.processor();
  const HostPlatform usual(workload, kUsualProcessor);
  std::map<std::string_view, size_t> of_usual_host;
  std::map<std::string_view, size_t> of_others;
  for (const v1::Part& part : workload.parts()) {
    if (part.processor().empty() || IsIgnored(options, part.path())) continue;
    ++(usual.Takes(part) ? of_usual_host : of_others)[part.processor()];
  }
  const auto& counts = of_usual_host.empty() ? of_others : of_usual_host;
  const auto most =
      std::ranges::max_element(counts, std::less(), [](const auto& count) { return count.second; });
  return most != counts.end() ? std::string(most->first) : "";
}

std::vector<std::string> ProcessorsToChooseFrom(const v1::Workload& workload) {
  std::set<std::string_view> processors;
  for (const auto& [path, platforms] : PlatformsByPath(workload)) {
    if (platforms.size() > 1) processors.insert(platforms.begin(), platforms.end());
  }
  return {processors.begin(), processors.end()};
}

}  // namespace launchgate
