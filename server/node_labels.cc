#include "server/node_labels.h"

#include "absl/time/clock.h"
#include "lib/base/file.h"
#include "lib/base/status.h"
#include "lib/device/labels.h"

namespace launchgate {
namespace {

constexpr absl::Duration kRefreshAfter = absl::Minutes(1);
constexpr absl::Duration kExpireAfter = absl::Minutes(5);

std::string LabelLines(const Snapshot& snapshot) {
  std::string text;
  for (const auto& [key, value] :
       DaemonLabels(snapshot.CopyDevices(), snapshot.NodeFingerprint(), snapshot.unseen)) {
    absl::StrAppend(&text, key, "=", value, "\n");
  }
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
