#include "lib/base/fatal_errors.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <exception>
#include <new>
#include <system_error>

namespace launchgate {
namespace {

const char* program_name = "";
int fatal_exit_status = 1;

// Allocates nothing.
[[noreturn]] void ExitWith(const char* message) {
  static std::atomic_flag exiting;
  while (exiting.test_and_set()) pause();
  std::fprintf(stderr, "%s: %s\n", program_name, message);
  _exit(fatal_exit_status);
}

[[noreturn]] void ExitWithException() {
  try {
    if (const std::exception_ptr error = std::current_exception()) std::rethrow_exception(error);
  } catch (const std::bad_alloc&) {
    ExitWith("out of memory");
  } catch (const std::system_error& error) {
    ExitWith(error.code() == std::errc::resource_unavailable_try_again
                 ? "cannot start a thread: the limit on processes or on memory is too low"
                 : error.what());
  } catch (const std::exception& error) {
    ExitWith(error.what());
  }
  std::abort();
}

}  // namespace

void ExitOnFatalErrors(const char* program, int exit_status) {
  program_name = program;
  fatal_exit_status = exit_status;
  // Unwinding could wait for threads that wait for the one that failed.
  std::set_new_handler([] { ExitWith("out of memory"); });
  std::set_terminate(ExitWithException);
}

}  // namespace launchgate
