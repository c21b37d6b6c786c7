// Retraces the dynamic loader's search for a process's libcuda, on this machine.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/policy/fixes.h"
#include "lib/run/process_setup.h"

namespace launchgate {

inline constexpr char kLibcudaSoname[] = "libcuda.so.1";

// Why the process got its libcuda. The fix undoes that, and is empty for a system folder.
Words WhyLibcudaWasLoaded(const ProcessSetup& setup);

struct FoundLibrary {
  std::string folder;
  // With no link in it. Empty if the file is no library for this processor, and cannot be loaded.
  std::string file;
  // Whether the process's loader looks in the folder.
  bool is_searched = false;
};

// Returns each file of this name or path: first those that the loader would try, in its order, and
// then those in the other folders where drivers are installed.
std::vector<FoundLibrary> FindDriverLibrary(const ProcessSetup& setup, const std::string& name);

}  // namespace launchgate
