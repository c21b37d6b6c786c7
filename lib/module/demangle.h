#pragma once

#include <string>

namespace launchgate {

// As c++filt prints it. Empty for a name that is not mangled, or is far longer than any real one.
std::string Demangle(const std::string& entry_name);

// The same, for a process that no time limit ends. A crafted name can keep the demangler busy for
// years while it writes nothing. Such a name is left as it is, with a thread running in the
// background, and so is every later one that could be like it.
std::string DemangleInTime(const std::string& name);

}  // namespace launchgate
