#pragma once

#include <string_view>

#include "launchgate/v1/container.pb.h"
#include "lib/workload/scan/input.h"

namespace launchgate {

// Whether a file has the name of the driver's library, and is a 64-bit binary.
bool IsLibcuda(std::string_view path, std::string_view head);

// "575.57.08" for libcuda.so.575.57.08; empty for any other name.
std::string_view LibcudaVersionInName(std::string_view path);

// Takes the version from the file's name, and what the library runs on from its ELF note.
absl::StatusOr<v1::Libcuda> ReadLibcuda(Input& input, std::string_view path);

}  // namespace launchgate
