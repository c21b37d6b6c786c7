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
  std::atomic<bool> initialized = false;
  // Whether the monitor needs to hear of the next cuInit even if it succeeds.
  std::atomic<bool> init_is_news = true;
  bool forked_after_init = false;
  // The loader's count of loaded files, when their list was last sent.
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
  LoadedDriver() : handle_(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD)) {}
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

void WriteNewFiles(FILE* stream) {
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* data) {
        // The program comes first, and has no name.
        const bool is_program = *object->dlpi_name == '\0';
        if (is_program && setup.files_sent.exchange(object->dlpi_adds) == object->dlpi_adds)
          return 1;
        auto* const write = *object->dlpi_name == '/' ? WriteText : WriteRealPath;
        write(is_program ? "/proc/self/exe" : object->dlpi_name, static_cast<FILE*>(data));
        return 0;
      },
      stream);
}

void SendSetup(Call call, Event event, const char* asked_name = nullptr) {
  if (!IsRecording()) return;
  const Undisturbed undisturbed;
  const LoadedDriver driver;
  const char* visible_devices = std::getenv("CUDA_VISIBLE_DEVICES");
  SetupInfo info{.forked_after_init = setup.forked_after_init,
                 .has_visible_devices = visible_devices != nullptr};
  // At exit the driver may have shut down.
  if (event != Event::kExit) {
    info.version_result = driver.Call("cuDriverGetVersion", &info.driver_version);
    driver.Call("cuGetErrorName", call.result, &call.error);
  }
  if (call.error == nullptr) call.error = "";

  char* texts = nullptr;
  size_t size = 0;
  FILE* stream = open_memstream(&texts, &size);
  if (stream == nullptr) return;
  WriteText(driver.name(), stream);
  WriteRealPath(driver.name(), stream);
  WriteText(asked_name, stream);
  WriteRealPath(BinaryOf(call.caller), stream);
  for (const char* value : LoaderVariables()) WriteText(value, stream);
  WriteText(visible_devices, stream);
  WriteNewFiles(stream);
  if (std::fclose(stream) == 0) {
    Send(RecordOf(call, event),
         {{reinterpret_cast<const char*>(&info), sizeof info}, {texts, size}});
  }
  std::free(texts);
}

// A compiler is loaded or run long after cuInit, so the list of files is sent again on a failure.
void RecordExit(int status, void* /*unused*/) {
  const bool is_ptxas = std::string_view(program_invocation_short_name).starts_with("ptxas");
  if (status != 0 && (setup.initialized || is_ptxas) && IsOutboxIdle()) {
    SendSetup({"exit"}, Event::kExit);
  }
}

[[gnu::constructor]] void StartSetup() {
  LoaderVariables();
  on_exit(RecordExit, nullptr);
  pthread_atfork(nullptr, nullptr, [] {
    setup.forked_after_init |= setup.initialized;
    setup.init_is_news = true;
    setup.files_sent = 0;
  });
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
  if (setup.init_is_news.exchange(call.result != CUDA_SUCCESS) || call.result != CUDA_SUCCESS) {
    SendSetup(call, Event::kInit);
  }
  if (call.result != CUDA_SUCCESS || setup.initialized.exchange(true)) return;
  ReadLaunchBlocking();
  // A job can fail to compile for its GPU before it has made a context.
  const Undisturbed undisturbed;
  SendDevice(CurrentDevice());
}

}  // namespace launchgate::trace
