// Finds where the image of a load lies, so that the monitor can read it.
#pragma once

#include <cuda.h>

#include <string_view>

#include "lib/trace/records.h"

namespace launchgate::trace {

// Owns its descriptor, and the mapping of a named file.
class Image {
 public:
  // `address` is what a load took, and `caller` is an address in the code that called it.
  Image(const void* address, const void* caller, CUresult result);
  explicit Image(const char* path);
  Image(const Image&) = delete;
  Image& operator=(const Image&) = delete;
  ~Image();

  Origin origin = Origin::kHeap;
  bool through_runtime = false;
  int fd = -1;
  uint64_t file_offset = 0;
  // Empty for Origin::kBinary, which costs the job no copy.
  std::string_view bytes;
};

}  // namespace launchgate::trace
