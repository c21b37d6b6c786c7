// Passes on to the job the signals that only the supervisor got. A signal sent to the whole process
// group, as by Ctrl-C or `timeout`, has reached the job already, and a second copy can cut its
// clean-up short. To tell the two apart, the supervisor asks the witness, an idle helper process in
// the same group, whether it got the signal too.
#pragma once

#include <csignal>

#include "lib/base/file.h"

namespace launchgate {

// Returns the signals to relay. The supervisor blocks them, and so do the helpers that it forks.
sigset_t RelayedSignals();

// Whether this process would have ended on the signal, had it not blocked the signal.
bool WouldEndProcess(int number);
// Whether that holds, and people or schedulers send the signal to stop a job.
bool IsStopRequest(int number);
// Unblocks those signals, for a supervisor that is about to print, which can block.
void AllowStopRequests();

// Gives a forked helper another name, so that `pkill` with the command's words does not reach it.
void RenameProcess(const char* name);

// The witness's main loop: for each signal number read from `socket`, replies whether it got one.
void Witness(const Fd& socket);

// Sends `signal` from the supervisor to `job`, unless the job got it through the process group.
void Relay(const siginfo_t& signal, pid_t job, const Fd& witness);

}  // namespace launchgate
