#include "lib/trace/setup.h"

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "lib/trace/faults.h"
#include "lib/trace/image.h"
#include "lib/trace/queries.h"
#include "lib/trace/symbols.h"

namespace launchgate::trace {
namespace {

// A job may open libcuda, or look up its functions, again and again.
constexpr uint64_t kMostSentOfKind = 100;

constinit struct {
  std::atomic<uint64_t> opens = 0;
  std::atomic<uint64_t> runtime_starts = 0;
  std::atomic<bool> found_driver = false;
  // Whether cuInit has succeeded in this process, and whether it had in a parent before a fork.
  std::atomic<bool> initialized = false;
  bool forked_after_init = false;
  std::atomic<bool> sent_not_initialized = false;
  // Whether the monitor needs to hear of the next cuInit even if it succeeds.
  std::atomic<bool> init_is_news = true;
  // The loader's count of all the files that it has loaded, when the monitor was last told.
  std::atomic<uint64_t> files_sent = 0;
} setup;

// The loader reads its variables only as a process starts, so later changes must not show.
const std::array<const char*, 2>& LoaderVariables() {
  static constinit std::array<const char*, 2> values{};
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    const auto copy = [](const char* value) { return value != nullptr ? strdup(value) : nullptr; };
    values = {copy(std::getenv("LD_LIBRARY_PATH")), copy(std::getenv("LD_PRELOAD"))};
  });
  return values;
}

// The libcuda that the job has loaded, if any. Unlike FindInDriver, this class does not keep the
// library loaded, so a job can still close one that does not start and open another.
class LoadedDriver {
 public:
  LoadedDriver() : handle_(OpenIfLoaded("libcuda.so.1")) {}
  LoadedDriver(const LoadedDriver&) = delete;
  LoadedDriver& operator=(const LoadedDriver&) = delete;
  ~LoadedDriver() {
    if (handle_ != nullptr) dlclose(handle_);
    dlerror();
  }

  const char* name() const {
    link_map* file = nullptr;
    return handle_ != nullptr && dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&file)) == 0
               ? file->l_name
               : nullptr;
  }

  template <typename... Arguments>
  CUresult Call(const char* function, Arguments... arguments) const {
    void* found = handle_ != nullptr ? LibcDlsym()(handle_, function) : nullptr;
    return found != nullptr ? reinterpret_cast<CUresult (*)(Arguments...)>(found)(arguments...)
                            : CUDA_ERROR_NOT_FOUND;
  }

 private:
  void* const handle_;
};

void WriteText(const char* text, FILE* stream) {
  if (text != nullptr) std::fputs(text, stream);
  std::fputc('\0', stream);
}

// A relative path, or /proc/self/exe, would mean another file to the monitor.
void WriteRealPath(const char* path, FILE* stream) {
  char* real = path != nullptr ? realpath(path, nullptr) : nullptr;
  WriteText(real != nullptr ? real : path, stream);
  std::free(real);
}

// Sends a record whose tail is `head`, and then what write(FILE*) writes.
template <typename Write>
void SendTexts(const Record& record, std::string_view head, Write write) {
  char* texts = nullptr;
  size_t size = 0;
  FILE* stream = open_memstream(&texts, &size);
  if (stream == nullptr) return;
  write(stream);
  if (std::fclose(stream) == 0) Send(record, {head, {texts, size}});
  std::free(texts);
}

// Calls visit(const dl_phdr_info&) for the program and each library, in the order of their loading.
template <typename Visit>
void ForEachFile(Visit visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* file, size_t, void* data) {
        (*static_cast<Visit*>(data))(*file);
        return 0;
      },
      &visit);
}

void SendNewFiles() {
  uint64_t ever_loaded = 0;
  uint64_t left = 0;
  ForEachFile([&](const dl_phdr_info& file) {
    ever_loaded = file.dlpi_adds;
    ++left;
  });
  const uint64_t added = ever_loaded - setup.files_sent.exchange(ever_loaded);
  if (added == 0) return;
  const Undisturbed undisturbed;
  SendTexts({Event::kFiles}, {}, [&](FILE* stream) {
    ForEachFile([&](const dl_phdr_info& file) {
      if (left > added) {
        --left;
      } else if (*file.dlpi_name == '/') {
        WriteText(file.dlpi_name, stream);
      } else {
        WriteRealPath(*file.dlpi_name != '\0' ? file.dlpi_name : "/proc/self/exe", stream);
      }
    });
  });
}

void SendSetup(Call call, Event event, const char* asked_name = nullptr) {
  if (!IsRecording()) return;
  const Undisturbed undisturbed;
  SendNewFiles();
  const LoadedDriver driver;
  const char* visible_devices = std::getenv("CUDA_VISIBLE_DEVICES");
  SetupInfo info{.forked_after_init = setup.forked_after_init,
                 .has_visible_devices = visible_devices != nullptr};
  info.version_result = driver.Call("cuDriverGetVersion", &info.driver_version);
  driver.Call("cuGetErrorName", call.result, &call.error);
  if (call.error == nullptr) call.error = "";
  SendTexts(RecordOf(call, event), {reinterpret_cast<const char*>(&info), sizeof info},
            [&](FILE* stream) {
              WriteText(driver.name(), stream);
              WriteRealPath(driver.name(), stream);
              WriteText(asked_name, stream);
              WriteRealPath(BinaryOf(call.caller), stream);
              for (const char* value : LoaderVariables()) WriteText(value, stream);
              WriteText(visible_devices, stream);
            });
}

[[gnu::constructor]] void StartSetup(int argument_count) {
  LoaderVariables();
  pthread_atfork(nullptr, nullptr, [] {
    setup.forked_after_init |= setup.initialized.exchange(false);
    setup.sent_not_initialized = false;
    setup.init_is_news = true;
    setup.files_sent = 0;
  });
  // Triton and XLA run a compiler as a program. With one argument, it only prints its version.
  if (std::string_view(program_invocation_short_name).starts_with("ptxas") && argument_count > 2) {
    SendNewFiles();
  }
}

}  // namespace

bool NamesLibcuda(const char* path) {
  return path != nullptr && std::string_view(basename(path)).starts_with("libcuda.so");
}

void RecordOpenDriver(const char* name, const void* caller) {
  if (!setup.initialized && setup.opens++ < kMostSentOfKind) {
    SendSetup({"dlopen", caller}, Event::kOpenDriver, name);
  }
}

void RecordFindDriver() {
  if (!setup.found_driver.exchange(true)) SendSetup({"dlsym"}, Event::kFindDriver);
}

void RecordRuntimeStart(const void* caller) {
  if (setup.runtime_starts++ >= kMostSentOfKind) return;
  setup.found_driver = setup.init_is_news = true;
  SendSetup({"dlsym", caller}, Event::kFindDriver);
}

void RecordInit(const Call& call) {
  setup.sent_not_initialized = true;
  if (setup.init_is_news.exchange(call.result != CUDA_SUCCESS) || call.result != CUDA_SUCCESS) {
    SendSetup(call, Event::kInit);
  }
  if (call.result != CUDA_SUCCESS || setup.initialized.exchange(true)) return;
  ReadLaunchBlocking();
  // A job can fail to compile for its GPU before it has made a context.
  const Undisturbed undisturbed;
  SendDevice(CurrentDevice());
}

void RecordNotInitialized(const Call& call) {
  if (setup.forked_after_init && !setup.sent_not_initialized.exchange(true)) {
    SendSetup(call, Event::kInit);
  }
}

void RecordNewFiles() {
  if (setup.initialized && IsRecording()) SendNewFiles();
}

}  // namespace launchgate::trace
