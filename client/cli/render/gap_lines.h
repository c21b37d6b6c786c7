// Gaps, findings and changes since a baseline, in short lines. Everything returned is printable.
#pragma once

#include <string>

#include "client/cli/render/terminal.h"
#include "launchgate/v1/report.pb.h"

namespace launchgate::cli {

// Rows of a label and a text: each gap with its kernels and its fix, and the PTX left for the JIT.
// Unless `verbose`, only the first few gaps and kernels are listed.
Table GapRows(const v1::PartCheck& part, bool verbose);

Table FindingRows(const v1::Finding& finding, bool verbose);

// A regression or a gain, and how to accept a regression.
Table ChangeRows(std::string_view label, const v1::Regression& change, bool with_kernels,
                 bool verbose);

// "12 kernels in 1.5 MiB of PTX, which the driver compiles at first use"
std::string JitText(uint64_t kernels, uint64_t bytes);

// "580 (CUDA 13.0), set by libops.so: built with CUDA 13.0"
std::string DriverText(const v1::DriverNeed& need);

}  // namespace launchgate::cli
