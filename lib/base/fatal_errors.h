#pragma once

namespace launchgate {

// From now on, an allocation that fails or an exception that nothing catches, on any thread, ends
// the process with one line on standard error and this exit status. A thread that cannot start is
// such an exception. `program` must outlive the process's threads.
void ExitOnFatalErrors(const char* program, int exit_status);

}  // namespace launchgate
