#include "lib/run/signal_relay.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "lib/worker/frames.h"

namespace launchgate {
namespace {

// How long a signal may take to reach a whole process group, and the witness to answer.
constexpr timespec kDeliveryTime{.tv_nsec = 20'000'000};
constexpr int kAnswerMilliseconds = 1000;

constexpr std::array kStopRequests = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
constexpr std::array kIgnoredByDefault = {SIGCHLD, SIGCONT, SIGURG, SIGWINCH};

bool WentToGroup(const siginfo_t& signal, const Fd& witness) {
  auto number = static_cast<char>(signal.si_signo);
  const bool answered = send(witness.get(), &number, 1, MSG_NOSIGNAL) == 1 &&
                        IsReadable(witness.get(), kAnswerMilliseconds) &&
                        read(witness.get(), &number, 1) == 1;
  if (answered) return number != 0;
  // Stop using the witness: its late answer would be mistaken for the answer to the next question.
  shutdown(witness.get(), SHUT_RDWR);
  // With no answer, guess: the kernel sends a terminal's signals, and those go to the whole group.
  return signal.si_code == SI_KERNEL;
}

}  // namespace

sigset_t RelayedSignals() {
  sigset_t signals;
  sigfillset(&signals);
  // Not relayed: a process's own faults, and stop signals, whose effect the shell must see.
  for (const int own : {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTSTP, SIGTTIN, SIGTTOU}) {
    sigdelset(&signals, own);
  }
  return signals;
}

bool WouldEndProcess(int number) {
  struct sigaction action{};
  sigaction(number, nullptr, &action);
  return action.sa_handler != SIG_IGN && std::ranges::count(kIgnoredByDefault, number) == 0;
}

bool IsStopRequest(int number) {
  return std::ranges::count(kStopRequests, number) != 0 && WouldEndProcess(number);
}

void AllowStopRequests() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : kStopRequests) sigaddset(&signals, number);
  sigprocmask(SIG_UNBLOCK, &signals, nullptr);
}

void RenameProcess(const char* name) {
  prctl(PR_SET_NAME, name);
  // Overwrite the whole command line: the arguments are contiguous in memory, from argv[0] on.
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
