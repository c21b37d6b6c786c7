// Libraries that are known to choose their code by GPU. known_libraries.inc lists them.
#pragma once

#include <string_view>

namespace launchgate {

// This and the next take a soname, or a static library's file name. Such a library has different
// kernels for each GPU, and runs wherever it has any.
bool IsNvidiaLibrary(std::string_view soname);

// It checks the GPU before it calls a kernel that is a stub there, or is not built for it.
bool ChoosesKernelsByGpu(std::string_view soname);

// Whether an entry name is of CUB or Thrust. They make a kernel even for a loop that does nothing,
// such as one that constructs plain numbers.
bool MayBeEmptyOnPurpose(std::string_view entry_name);

}  // namespace launchgate
