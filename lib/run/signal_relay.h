// Passes on to the job the signals that only the supervisor got. One that was sent to the whole
// process group, as by Ctrl-C or `timeout`, has reached the job already, and a second can cut its
// clean-up short. To tell the two apart, the supervisor asks a witness in the group whether it got
// one too.
#pragma once

#include <csignal>

#include "lib/base/file.h"

namespace launchgate {

// The supervisor blocks these, and so do the helpers that it forks.
sigset_t RelayedSignals();

// Gives a forked helper another name, so that `pkill` with the command's words does not reach it.
void RenameProcess(const char* name);

// The witness's work: it answers on `socket` until that closes.
void Witness(const Fd& socket);

// In the supervisor.
void Relay(const siginfo_t& signal, pid_t job, const Fd& witness);

}  // namespace launchgate
