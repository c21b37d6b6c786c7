// Puts a workload's gaps on one GPU into the few lines of a verdict.
#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "launchgate/v1/check.pb.h"

namespace launchgate {

// Turns a kernel's entry name into the text that a verdict shows.
using KernelTitler = absl::FunctionRef<std::string(const std::string& entry_name)>;

// Writes the verdict's reason, violations and warnings afresh, from the parts and the notes.
void WriteBrief(const v1::Workload& workload, KernelTitler title, v1::DeviceCheck* check);

// The entry name of the first kernel that the device's decision rests on. Empty if there is none,
// as where a whole part fails.
std::string_view FirstDecidingKernel(const v1::Workload& workload, const v1::DeviceCheck& check);

}  // namespace launchgate
