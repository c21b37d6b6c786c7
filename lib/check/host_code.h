// Whether a part's host code runs: on the host's processor, with the runtime that it links, and
// with the driver calls that it imports. A compiler must also know the GPU.
#pragma once

#include <optional>

#include "launchgate/v1/check.pb.h"
#include "lib/check/compilers.h"
#include "lib/check/device_rules.h"

namespace launchgate {

// The processor that the options name, or else the device's. Empty where neither is known.
const std::string& HostProcessor(const v1::CheckOptions& options, const v1::Device& device);

// Absent if the host code runs. With GAP_KIND_NOT_KNOWN, the host code may run.
std::optional<v1::Gap> FindHostGap(const v1::Part& part, std::string_view processor,
                                   DeviceRules& rules);

// Absent if the compiler makes code that the GPU and its driver load. GapList words the gap.
std::optional<v1::Gap> FindCompilerGap(const RunTimeCompiler& compiler, DeviceRules& rules);

// A daemon judges a fatbin without the binary around it. This adds the binary's gap, if there is
// one, to such a verdict. The options' launch is valid.
void AddHostGap(const v1::Part& binary, const v1::CheckOptions& options, const v1::Device& device,
                v1::Verdict* verdict);

}  // namespace launchgate
