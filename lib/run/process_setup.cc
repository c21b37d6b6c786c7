#include "lib/run/process_setup.h"

#include <cstring>

#include "absl/strings/str_split.h"
#include "lib/base/text.h"
#include "lib/cuda/driver.h"

namespace launchgate {
namespace {

constexpr size_t kMostFiles = 4096;

}  // namespace

void ProcessSetup::Update(const Message& message) {
  const trace::Event event = message.record.event;
  if (event == trace::Event::kFiles) {
    for (const std::string_view path : absl::StrSplit(message.tail, '\0', absl::SkipEmpty())) {
      if (files.size() < kMostFiles) files.emplace(path);
    }
    return;
  }
  trace::SetupInfo info;
  if (message.tail.size() < sizeof info) return;
  std::memcpy(&info, message.tail.data(), sizeof info);
  const std::vector<std::string> texts =
      absl::StrSplit(std::string_view(message.tail).substr(sizeof info), '\0');
  if (texts.size() < trace::kSetupTexts) return;
  library_path = texts[trace::kLibraryPath];
  preload = texts[trace::kPreload];
  visible_devices =
      info.has_visible_devices ? std::optional(texts[trace::kVisibleDevices]) : std::nullopt;
  forked_after_init = info.forked_after_init;
  if (!texts[trace::kLibcudaName].empty()) {
    libcuda_name = texts[trace::kLibcudaName];
    libcuda_file = texts[trace::kLibcudaFile];
    is_stub = info.version_result == CUDA_ERROR_STUB_LIBRARY;
    libcuda_cuda = ParseVersion(CudaVersionText(info.driver_version));
  }
  const std::string& caller = texts[trace::kCallerFile];
  if (event == trace::Event::kOpenDriver) {
    asked_names.insert(texts[trace::kAskedName]);
    asker = caller;
  } else if (!caller.empty()) {
    starter = caller;
    if (event == trace::Event::kInit) {
      unstarted.erase(caller);
    } else {
      unstarted.insert(caller);
    }
  }
}

}  // namespace launchgate
