#include "lib/module/ptxas/ptxas_run.h"

#include <fcntl.h>
#include <nvPTXCompiler.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "absl/functional/function_ref.h"
#include "lib/api/errors.h"
#include "lib/base/argv.h"
#include "lib/base/file.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

constexpr int kCannotRun = 127;
constexpr int kRefused = 255;

std::string PathOf(const Fd& fd) { return absl::StrCat("/proc/self/fd/", fd.get()); }

absl::Status OutputTooLarge(uint64_t limit) {
  return absl::ResourceExhaustedError(
      absl::StrCat("the compiler's output passed ", limit, " bytes (--max-output-bytes)"));
}

// Calls `child_main` in a child, within the limits, and returns its exit status.
absl::StatusOr<int> RunChild(const PtxasRun& run, absl::FunctionRef<int()> child_main,
                             absl::FunctionRef<void(std::string_view)> on_output) {
  // A child that runs the library keeps this process's mappings, so the limit leaves them out.
  const uint64_t address_space =
      run.max_memory_bytes +
      (run.program.empty() ? ReadNumber("/proc/self/statm") * getpagesize() : 0);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return StartError(errno, "cannot make a pipe");
  const Fd from_child(ends[0]);
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child == 0) {
    const rlimit memory{address_space, address_space};
    const rlimit output{run.max_output_bytes, run.max_output_bytes};
    const bool ready = prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
                       dup2(ends[1], STDOUT_FILENO) >= 0 && dup2(ends[1], STDERR_FILENO) >= 0 &&
                       setrlimit(RLIMIT_FSIZE, &output) == 0 && setrlimit(RLIMIT_AS, &memory) == 0;
    _exit(ready ? child_main() : kCannotRun);
  }
  const int fork_error = errno;
  close(ends[1]);
  if (child < 0) return StartError(fork_error, "cannot start ptxas");

  std::array<char, 65536> chunk;
  for (ssize_t got = 0;
       (got = TEMP_FAILURE_RETRY(read(from_child.get(), chunk.data(), chunk.size()))) > 0;) {
    on_output({chunk.data(), static_cast<size_t>(got)});
  }
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  if (WIFSIGNALED(status)) {
    if (WTERMSIG(status) == SIGXFSZ) return OutputTooLarge(run.max_output_bytes);
    return absl::AbortedError(absl::StrCat("the compiler crashed (signal ", WTERMSIG(status), ")"));
  }
  if (WEXITSTATUS(status) == kCannotRun) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot run ", run.program.empty() ? "the compiler" : Printable(run.program)));
  }
  return WEXITSTATUS(status);
}

// Returns only if the program cannot be run.
int Exec(const std::string& program, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), program);
  execv(program.c_str(), MakeArgv(arguments).data());
  return kCannotRun;
}

// One of the library's results, by the pair of calls that give its size and its bytes.
template <typename GetSize, typename GetBytes>
std::string Fetch(nvPTXCompilerHandle compiler, GetSize get_size, GetBytes get_bytes) {
  size_t size = 0;
  if (get_size(compiler, &size) != NVPTXCOMPILE_SUCCESS || size == 0) return "";
  // A log is followed by a NUL, for which a std::string has room.
  std::string bytes(size, '\0');
  return get_bytes(compiler, bytes.data()) == NVPTXCOMPILE_SUCCESS ? bytes : "";
}

// Acts as the ptxas program would: logs to standard error, and gives its exit status. The process
// ends straight after, so nothing is freed.
int CompileWithLibrary(std::string_view ptx, std::vector<std::string> options, int output) {
  constexpr std::string_view kOutOfMemory = "\nptxas fatal   : Out of memory\n";
  try {
    const std::string text(ptx);
    nvPTXCompilerHandle compiler = nullptr;
    nvPTXCompileResult result = nvPTXCompilerCreate(&compiler, text.size(), text.c_str());
    if (result == NVPTXCOMPILE_SUCCESS) {
      result = nvPTXCompilerCompile(compiler, static_cast<int>(options.size()),
                                    MakeArgv(options).data());
      const std::string logs =
          absl::StrCat(Fetch(compiler, nvPTXCompilerGetErrorLogSize, nvPTXCompilerGetErrorLog),
                       "\n", Fetch(compiler, nvPTXCompilerGetInfoLogSize, nvPTXCompilerGetInfoLog));
      if (!WriteAll(STDERR_FILENO, logs).ok()) return kCannotRun;
    }
    if (result == NVPTXCOMPILE_SUCCESS) {
      const std::string cubin =
          Fetch(compiler, nvPTXCompilerGetCompiledProgramSize, nvPTXCompilerGetCompiledProgram);
      return WriteAll(output, cubin).ok() ? 0 : kCannotRun;
    }
    if (result != NVPTXCOMPILE_ERROR_OUT_OF_MEMORY) return kRefused;
  } catch (const std::bad_alloc&) {
    return WriteAll(STDERR_FILENO, kOutOfMemory).ok() ? kRefused : kCannotRun;
  }
  return WriteAll(STDERR_FILENO, kOutOfMemory).ok() ? kRefused : kCannotRun;
}

}  // namespace

absl::StatusOr<std::string> PtxasRun::Version() const {
  if (program.empty()) {
    unsigned major = 0;
    unsigned minor = 0;
    nvPTXCompilerGetVersion(&major, &minor);
    return absl::StrCat(major, ".", minor);
  }
  std::string text;
  const auto keep = [&](std::string_view piece) {
    if (text.size() < 4096) text += piece;
  };
  ABSL_RETURN_IF_ERROR(
      RunChild(*this, [&] { return Exec(program, {"--version"}); }, keep).status());
  // "Cuda compilation tools, release 13.0, V13.0.88"
  const size_t at = text.find(", V");
  if (at == std::string::npos) return "unknown";
  return Printable(text.substr(at + 3, text.find('\n', at) - at - 3), 32);
}

absl::StatusOr<std::optional<std::string>> PtxasRun::Compile(
    std::string_view ptx, const std::vector<std::string>& options, CompilerLog* log) const {
  const Fd input(memfd_create("ptx", 0));
  const Fd output(memfd_create("cubin", 0));
  if (!input.valid() || !output.valid()) return StartError(errno, "cannot make a file in memory");
  if (!program.empty()) {
    ABSL_RETURN_IF_ERROR(WriteAll(input.get(), ptx));
  }
  const auto compile = [&] {
    if (program.empty()) return CompileWithLibrary(ptx, options, output.get());
    std::vector<std::string> arguments = options;
    arguments.insert(arguments.end(), {"-o", PathOf(output), PathOf(input)});
    return Exec(program, std::move(arguments));
  };
  ABSL_ASSIGN_OR_RETURN(const int status, RunChild(*this, compile, [&](std::string_view piece) {
                          log->Feed(piece);
                        }));
  log->Finish();
  if (status != 0) return std::nullopt;
  // ptxas reports success even where it could not write all of its output.
  const auto size = static_cast<uint64_t>(lseek(output.get(), 0, SEEK_END));
  if (size >= max_output_bytes) return OutputTooLarge(max_output_bytes);
  return ReadAt(output.get(), 0, size);
}

}  // namespace launchgate
