// Says why a process could not start CUDA or use the JIT. docs/run.md has the
// rules.
#pragma once

#include <optional>

#include "lib/run/diagnosis.h"
#include "lib/run/node.h"
#include "lib/run/process_setup.h"

namespace launchgate {

// For a process that never loaded a libcuda. Returns nullopt if one of the names that it asked for
// can be loaded, since the process may then have loaded that libcuda and left it unused.
std::optional<v1::Diagnosis> DiagnoseMissingDriver(const ProcessSetup& setup, Node& node);

// Returns nullopt unless one of the process's runtimes was too new for its libcuda. Such a runtime
// gives up before cuInit.
std::optional<v1::Diagnosis> DiagnoseRuntimes(const ProcessSetup& setup, Node& node);

// For an error of cuInit.
v1::Diagnosis DiagnoseInit(CUresult error, const ProcessSetup& setup, Node& node);

// Whether the error says that the driver has no PTX compiler to use.
bool IsMissingJit(CUresult error);
v1::Diagnosis DiagnoseJit(CUresult error, const ProcessSetup& setup, Node& node);
// A libcuda that lacks its own JIT library loads another driver's, and may crash in it with no
// error.
std::optional<v1::Diagnosis> DiagnoseForeignJit(const ProcessSetup& setup);

}  // namespace launchgate
