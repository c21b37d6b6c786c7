#include "lib/device/labels.h"

#include <algorithm>
#include <ranges>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "lib/base/capability.h"
#include "lib/device/caps.h"

namespace launchgate {

std::string ProductLabel(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return !absl::ascii_isalnum(c) && c != '.' && c != '_'; }, '-');
  text.erase(text.begin(), std::ranges::find_if(text, absl::ascii_isalnum));
  text.resize(std::min<size_t>(text.size(), 63));
  while (!text.empty() && !absl::ascii_isalnum(text.back())) text.pop_back();
  return text;
}

LabelList DaemonLabels(const google::protobuf::RepeatedPtrField<v1::Device>& devices,
                       const std::string& fingerprint, const UnseenDevices& unseen) {
  using Caps = const v1::CudaDeviceCaps&;
  const auto caps =
      devices | std::views::transform([](const v1::Device& d) -> Caps { return d.caps(); });
  const auto least = [&](auto figure) {
    return std::ranges::min(caps | std::views::transform(figure));
  };
  const auto all = [&](auto test) { return std::ranges::all_of(caps, test); };
  Caps first = devices[0].caps();
  const bool mixed = unseen.other_kinds || !all([&](Caps c) { return c.name() == first.name(); });
  const std::string& cuda = first.driver_cuda_version();

  LabelList labels;
  const auto label = [&](std::string_view key, const absl::AlphaNum& value) {
    labels.emplace_back(absl::StrCat("launchgate.io/", key), value.Piece());
  };
  const auto flag = [&](std::string_view key, bool value) { label(key, value ? "true" : "false"); };
  if (!fingerprint.empty()) label("fingerprint", fingerprint);
  flag("ready", std::ranges::all_of(devices, IsUsable));
  label("gpu-count", devices.size() + unseen.compute_capabilities.size());
  flag("mixed", mixed);
  if (!mixed) label("product", ProductLabel(first.name()));
  std::vector<int> capabilities = unseen.compute_capabilities;
  std::ranges::transform(caps, std::back_inserter(capabilities), CapabilityOf);
  if (const auto [oldest, newest] = std::ranges::minmax(capabilities); oldest != 0) {
    label("min-compute-capability", oldest);
    label("max-compute-capability", newest);
  }
  if (!cuda.empty() && all([&](Caps c) { return c.driver_cuda_version() == cuda; })) {
    label("driver-cuda-version", cuda);
  }
  // Only CUDA tells the rest.
  if (unseen.other_kinds) return labels;
  label("min-shared-opt-in-bytes", least([](Caps c) { return c.shared_bytes_per_block_opt_in(); }));
  label("min-memory-mib", least([](Caps c) { return c.total_memory_bytes() >> 20; }));
  label("min-sm-count", least([](Caps c) { return c.sm_count(); }));
  if (first.mps_replicas() != 0 &&
      all([&](Caps c) { return c.mps_replicas() == first.mps_replicas(); })) {
    label("mps-replicas", first.mps_replicas());
  }
  flag("cluster-launch", all([](Caps c) { return c.cluster_launch(); }));
  flag("cooperative-launch", all([](Caps c) { return c.cooperative_launch(); }));
  flag("tensor-cores", all([](Caps c) { return c.derived().tensor_cores(); }));
  flag("bf16", all([](Caps c) { return c.derived().bf16(); }));
  return labels;
}

}  // namespace launchgate
