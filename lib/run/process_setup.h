// How one process looked for the driver and what it found, as its tracer told.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "lib/run/receiver.h"

namespace launchgate {

// The texts are as the process gave them, and so may not be printable.
struct ProcessSetup {
  // Takes a record of Event::kFiles, or one whose tail is a trace::SetupInfo.
  void Update(const Message& message);

  // The loader's name for the libcuda, and its real path. Empty if none was ever loaded.
  std::string libcuda_name;
  std::string libcuda_file;
  bool is_stub = false;
  // The libcuda's CUDA release as major * 10 + minor, or 0.
  int libcuda_cuda = 0;

  // The names of libcuda that were passed to dlopen, and the binary that last passed one.
  std::set<std::string> asked_names;
  std::string asker;
  std::string library_path;
  std::string preload;
  std::optional<std::string> visible_devices;
  bool forked_after_init = false;
  // The program and its libraries.
  std::set<std::string> files;

  // The binaries that looked up cuGetProcAddress, as a runtime does, and have not called cuInit
  // since.
  std::set<std::string> unstarted;
  // The binary that last did either.
  std::string starter;
};

}  // namespace launchgate
