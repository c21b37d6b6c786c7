#include "server/node_labels.h"

#include <algorithm>
#include <ranges>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "lib/base/capability.h"
#include "lib/base/file.h"
#include "lib/base/status.h"
#include "lib/device/caps.h"

namespace launchgate {
namespace {

constexpr absl::Duration kRefreshAfter = absl::Minutes(1);
constexpr absl::Duration kExpireAfter = absl::Minutes(5);

// At most 63 letters, digits, dots, dashes and underscores, with a letter or a digit at each end.
std::string LabelValue(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return !absl::ascii_isalnum(c) && c != '.' && c != '_'; }, '-');
  text.erase(text.begin(), std::ranges::find_if(text, absl::ascii_isalnum));
  text.resize(std::min<size_t>(text.size(), 63));
  while (!text.empty() && !absl::ascii_isalnum(text.back())) text.pop_back();
  return text;
}

std::string LabelLines(const Snapshot& snapshot) {
  const auto devices = snapshot.CopyDevices();
  const UnseenDevices& unseen = snapshot.unseen;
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

  std::string text;
  const auto label = [&](std::string_view key, const absl::AlphaNum& value) {
    absl::StrAppend(&text, "launchgate.io/", key, "=", value, "\n");
  };
  const auto flag = [&](std::string_view key, bool value) { label(key, value ? "true" : "false"); };
  if (const std::string fingerprint = snapshot.NodeFingerprint(); !fingerprint.empty()) {
    label("fingerprint", fingerprint);
  }
  flag("ready", std::ranges::all_of(devices, IsUsable));
  label("gpu-count", devices.size() + unseen.compute_capabilities.size());
  flag("mixed", mixed);
  if (!mixed) label("product", LabelValue(first.name()));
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
  if (unseen.other_kinds) return text;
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
  return text;
}

}  // namespace

absl::Status NodeLabelFile::Refresh(const Snapshot& snapshot) {
  std::string labels = LabelLines(snapshot);
  const absl::Time now = absl::Now();
  if (labels == labels_ && now < written_ + kRefreshAfter) return absl::OkStatus();
  const std::string expiry =
      absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", now + kExpireAfter, absl::UTCTimeZone());
  ABSL_RETURN_IF_ERROR(WithPrefix(
      "--nfd-file", ReplaceFile(path_, absl::StrCat("# +expiry-time=", expiry, "\n", labels))));
  labels_ = std::move(labels);
  written_ = now;
  return absl::OkStatus();
}

}  // namespace launchgate
