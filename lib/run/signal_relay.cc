#include "lib/run/signal_relay.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "lib/worker/frames.h"

namespace launchgate {
namespace {

// How long a signal to a group may take to reach all of it, and the witness to answer.
constexpr timespec kDeliveryTime{.tv_nsec = 20'000'000};
constexpr int kAnswerMilliseconds = 1000;

bool WentToGroup(const siginfo_t& signal, const Fd& witness) {
  auto number = static_cast<char>(signal.si_signo);
  const bool answered = send(witness.get(), &number, 1, MSG_NOSIGNAL) == 1 &&
                        IsReadable(witness.get(), kAnswerMilliseconds) &&
                        read(witness.get(), &number, 1) == 1;
  if (answered) return number != 0;
  // A late answer would be taken for the next one's.
  shutdown(witness.get(), SHUT_RDWR);
  // A terminal's signals go to the group.
  return signal.si_code == SI_KERNEL;
}

}  // namespace

sigset_t RelayedSignals() {
  sigset_t signals;
  sigfillset(&signals);
  // These are a process's own faults, or stop it so that the shell sees it stopped.
  for (const int own : {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTSTP, SIGTTIN, SIGTTOU}) {
    sigdelset(&signals, own);
  }
  return signals;
}

void RenameProcess(const char* name) {
  prctl(PR_SET_NAME, name);
  // The arguments lie end to end, from the first on.
  const size_t room = ReadFile("/proc/self/cmdline").value_or("").size();
  if (room > 0) std::strncpy(program_invocation_name, name, room - 1);
}

void Witness(const Fd& socket) {
  for (char number = 0; TEMP_FAILURE_RETRY(read(socket.get(), &number, 1)) == 1;) {
    sigset_t asked;
    sigemptyset(&asked);
    sigaddset(&asked, number);
    const char pending = sigtimedwait(&asked, nullptr, &kDeliveryTime) > 0 ? 1 : 0;
    send(socket.get(), &pending, 1, MSG_NOSIGNAL);
  }
}

void Relay(const siginfo_t& signal, pid_t job, const Fd& witness) {
  if (!WentToGroup(signal, witness) || getpgid(job) != getpgrp()) kill(job, signal.si_signo);
}

}  // namespace launchgate
