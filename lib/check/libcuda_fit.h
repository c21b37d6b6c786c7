// Whether a libcuda runs on a node's kernel driver, and the words for one that does not. `check`
// foretells cuInit's result with these rules, and `run` explains that result with them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "launchgate/v1/check.pb.h"
#include "lib/check/gpu_host.h"
#include "lib/policy/fixes.h"

namespace launchgate {

struct InitError {
  int number;
  std::string_view name;
};

inline constexpr InitError kStubLibrary = {34, "CUDA_ERROR_STUB_LIBRARY"};
inline constexpr InitError kDriverMismatch = {803, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"};
inline constexpr InitError kCompatNotSupported = {804, "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE"};

// Why cuInit fails with a libcuda, or may fail.
struct LibcudaMisfit {
  // `why_loaded` names the library, as in "LD_LIBRARY_PATH puts libcuda 575.57.08 first".
  std::string Message(std::string_view why_loaded) const;

  InitError error = kDriverMismatch;
  // Goes on from "that libcuda".
  std::string what_is_wrong;
  bool is_certain = true;
  v1::MissingFact missing_fact = v1::MISSING_FACT_UNSPECIFIED;
};

LibcudaMisfit MisfitOfStub();
// For a cuda-compat on a GPU that is not made for one.
LibcudaMisfit MisfitOfBrand(bool is_consumer);

// Returns nullopt if the library runs there. The brand is not judged if `brand` is null.
// `branch_is_promised`: something other than the library's note says that it runs on this branch.
std::optional<LibcudaMisfit> FindMisfit(const v1::Libcuda& libcuda, const NodeDriver& driver,
                                        const GpuBrand* brand, bool branch_is_promised);

// "libcuda 575.57.08", or with its path if it has no version.
std::string LibcudaTitle(const v1::Libcuda& libcuda);

// Why the loader takes the libcuda with this title from `folder`, and how to undo that.
Words LoadedByLibraryPath(std::string_view title, std::string_view folder);
Words LoadedByLdSoConf(std::string_view title, std::string_view folder, std::string_view file);

// For a node's libcuda in a folder that the loader does not search.
std::string AddToLibraryPath(std::string_view folder);

}  // namespace launchgate
