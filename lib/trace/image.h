// Locates the image that a job passed to a load, so that the monitor can read it.
#pragma once

#include <cuda.h>

#include <string_view>

#include "lib/trace/records.h"

namespace launchgate::trace {

// The location or bytes of a loaded image. Owns `fd`, and the mapping of a file loaded by path.
class Image {
 public:
  // `address` is the load's image argument, and `caller` is an address in the code that called it.
  Image(const void* address, const void* caller, CUresult result);
  // For an image whose size the job gave.
  Image(std::string_view image, const void* caller);
  explicit Image(const char* path);
  Image(const Image&) = delete;
  Image& operator=(const Image&) = delete;
  ~Image();

  Origin origin = Origin::kHeap;
  bool through_runtime = false;
  int fd = -1;
  uint64_t file_offset = 0;
  // The bytes to send. Empty for Origin::kBinary, where the monitor reads them from `fd`.
  std::string_view bytes;

 private:
  void Locate(const char* start, const void* caller);
};

// Returns the loader's name for the program or library that holds `address`, or null.
const char* BinaryOf(const void* address);

}  // namespace launchgate::trace
