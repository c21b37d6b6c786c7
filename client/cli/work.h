// What a command line asks about, and the requests that answer it.
#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "client/cli/batch.h"
#include "client/cli/library_file.h"
#include "client/cli/session.h"

namespace launchgate::cli {

struct Work {
  // A batch file and a Triton cache are both a batch.
  std::variant<Batch, Module, LibraryFile> subject;
  // For a module or a library. Its grid and block are both given, or both open.
  v1::Launch launch;
  bool is_triton_cache = false;
  // What was assumed, which the user must be told.
  std::vector<std::string> notes;

  // The question is only whether a library loads.
  bool IsLoadCheck() const;
};

absl::StatusOr<Work> ReadWork(const Options& options);

// One launch's verdict on one device.
struct Answer {
  // A batch's line, or a kernel's name.
  std::string_view title;
  // The file that a batch's item names.
  std::string_view module;
  const v1::Launch& launch;
  const v1::Verdict& verdict;
  // Among the devices that this launch was judged on.
  size_t position = 0;
};

// Launch by launch and, within a launch, device by device. Not for a load check.
absl::Status Judge(const Session& session, const Work& work,
                   absl::FunctionRef<void(const Answer&)> take);

}  // namespace launchgate::cli
