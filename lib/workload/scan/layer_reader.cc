#include "lib/workload/scan/layer_reader.h"

#include "lib/base/digest.h"
#include "lib/workload/scan/file_reader.h"

namespace launchgate {

Content ReadLayer(const Input::Pull& bytes, const std::string& named_digest, int depth,
                  ScanContext& context) {
  Digester digester(named_digest);
  const auto digesting = [&] {
    absl::StatusOr<std::string_view> next = bytes();
    if (next.ok()) digester.Add(*next);
    return next;
  };
  const auto input = Input::FromStream(digesting, std::nullopt, context.budget);
  if (!input.ok()) return {.error = input.status()};
  // No name is passed on, since the facts of a layer may depend only on its bytes.
  Content content = ReadContent(*input, "", depth, context);
  if (const absl::Status drained = (*input)->Drain(); !drained.ok()) return {.error = drained};
  content.digest = digester.Finish();
  return content;
}

}  // namespace launchgate
