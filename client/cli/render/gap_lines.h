// A part's gaps and a baseline's regressions, in short lines. Everything returned is printable.
#pragma once

#include <string>

#include "client/cli/render/terminal.h"
#include "launchgate/v1/report.pb.h"

namespace launchgate::cli {

// Rows of a label and a text: each gap with its kernels and its fix, and the PTX left for the JIT.
// Unless `verbose`, only the first few gaps and kernels are listed.
Table GapRows(const v1::PartCheck& part, bool verbose);

Table RegressionRows(const v1::Regression& regression, bool verbose);

// "580 (CUDA 13.0), set by libops.so: built with CUDA 13.0"
std::string DriverText(const v1::DriverNeed& need);

}  // namespace launchgate::cli
