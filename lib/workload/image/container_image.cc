#include "lib/workload/image/container_image.h"

#include <map>
#include <set>

#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/check/container_environment.h"
#include "lib/check/platforms.h"
#include "lib/check/validate.h"
#include "lib/workload/image/root_files.h"

namespace launchgate {
namespace {

absl::Status CheckLayer(const Layer& layer) {
  const Content* content = layer.content;
  const bool is_verifiable =
      content != nullptr && !content->digest.empty() && !layer.digest.empty();
  if (is_verifiable && content->digest != layer.digest) return WrongDigest(content->digest);
  if (content != nullptr) {
    ABSL_RETURN_IF_ERROR(content->error);
  }
  if (content == nullptr || content->archive == nullptr) {
    return absl::DataLossError("it is missing, or is no tar archive");
  }
  if (content->archive->lacks_end && !is_verifiable) {
    return absl::DataLossError("it has no end, and no digest to show that it is whole");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status WrongDigest(std::string_view found) {
  return absl::DataLossError(absl::StrCat("it is damaged: its bytes have another digest, ", found));
}

absl::StatusOr<Files> ApplyLayers(std::span<const Layer> layers) {
  Files files;
  for (const Layer& layer : layers) {
    ABSL_RETURN_IF_ERROR(WithPrefix("the layer " + Printable(layer.name, 200), CheckLayer(layer)));
    ApplyLayer(*layer.content->archive, &files);
  }
  return files;
}

void SetConfig(const ImageConfig& config, v1::ContainerImage* facts) {
  facts->set_format(v1::CONTAINER_FORMAT_OCI);
  if (facts->processor().empty()) facts->set_processor(config.processor);
  SetEnvironment(config.environment, facts);
}

void NoteOtherLayers(const Manifest& manifest, v1::ContainerImage* facts) {
  if (manifest.has_other_layers)
    facts->set_unknown_reason("a layer is no tar archive, and is not read");
}

void SetEnvironment(std::span<const std::string> variables, v1::ContainerImage* facts) {
  facts->clear_environment();
  ContainerEnvironment environment;
  for (const std::string& variable : variables) environment.Set(Printable(variable));
  size_t bytes = 0;
  for (const auto& [name, value] : environment.variables()) {
    facts->add_environment(absl::StrCat(name, "=", value));
    bytes += facts->environment().rbegin()->size();
  }
  if (bytes <= kLargestEnvironmentBytes) return;
  facts->clear_environment();
  facts->set_unknown_reason("its environment is too large to judge");
}

std::vector<size_t> PlatformsFor(std::span<const std::string> hosts,
                                 std::span<const std::string_view> platforms) {
  std::set<size_t> taken;
  if (platforms.empty()) return {};
  for (const std::string& host : hosts) taken.insert(ChoosePlatform(platforms, host));
  return {taken.begin(), taken.end()};
}

}  // namespace launchgate
