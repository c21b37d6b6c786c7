#include "lib/check/libcuda_fit.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/base/text.h"
#include "lib/check/container_environment.h"
#include "lib/check/libcuda_choice.h"

namespace launchgate {
namespace {

using absl::StrCat;

constexpr size_t kLongestLibraryPath = 200;

std::optional<LibcudaMisfit> FindMisfitOfNewer(const v1::Libcuda& libcuda, const NodeDriver& driver,
                                               const GpuBrand* brand, bool branch_is_promised) {
  if (brand != nullptr &&
      (libcuda.brands().empty() ? brand->is_consumer
                                : std::ranges::count(libcuda.brands(), brand->number) == 0)) {
    return MisfitOfBrand(brand->is_consumer);
  }
  if (libcuda.branches().empty()) {
    if (branch_is_promised) return std::nullopt;
    return LibcudaMisfit{.what_is_wrong = "does not say whether it runs on " + driver.title,
                         .is_certain = false};
  }
  if (std::ranges::count(libcuda.branches(), driver.branch()) != 0) return std::nullopt;
  return LibcudaMisfit{.what_is_wrong =
                           StrCat("runs on the branches ", absl::StrJoin(libcuda.branches(), ", "),
                                  ", and not on ", driver.title)};
}

}  // namespace

std::string LibcudaMisfit::Message(std::string_view why_loaded) const {
  return StrCat("cuInit ", is_certain ? "fails" : "may fail", " with error ", error.number, ": ",
                why_loaded, ", and that libcuda ", what_is_wrong);
}

LibcudaMisfit MisfitOfStub() { return {kStubLibrary, "is only a stub for linking"}; }

LibcudaMisfit MisfitOfBrand(bool is_consumer) {
  return {kCompatNotSupported, StrCat("cannot stand in for an older driver on ",
                                      is_consumer ? "a GeForce or TITAN card" : "this GPU")};
}

std::optional<LibcudaMisfit> FindMisfit(const v1::Libcuda& libcuda, const NodeDriver& driver,
                                        const GpuBrand* brand, bool branch_is_promised) {
  const int branch = BranchOf(libcuda);
  if (branch == 0 && FolderOf(libcuda).ends_with("/stubs")) return MisfitOfStub();
  if (branch == 0) {
    return LibcudaMisfit{.what_is_wrong = "does not say which driver it is from",
                         .is_certain = false};
  }
  std::partial_ordering node_order = driver.branch() <=> branch;
  if (std::is_eq(node_order)) {
    node_order = libcuda.version().empty() ? std::partial_ordering::unordered
                                           : driver.CompareWith(VersionNumbers(libcuda.version()));
  }
  if (std::is_eq(node_order)) return std::nullopt;
  if (std::is_gt(node_order))
    return LibcudaMisfit{.what_is_wrong = "is older than " + driver.title};
  if (std::is_lt(node_order)) return FindMisfitOfNewer(libcuda, driver, brand, branch_is_promised);
  return LibcudaMisfit{.what_is_wrong = "may be older than " + driver.title,
                       .is_certain = false,
                       .missing_fact = libcuda.version().empty() ? v1::MISSING_FACT_UNSPECIFIED
                                                                 : v1::MISSING_FACT_DRIVER};
}

std::string LibcudaTitle(const v1::Libcuda& libcuda) {
  return Printable(libcuda.version().empty() ? libcuda.path() : "libcuda " + libcuda.version(),
                   kLongestLibraryPath);
}

Words LoadedByLibraryPath(std::string_view title, std::string_view folder) {
  return {
      StrCat(kLibraryPathVariable, " puts ", title, " first"),
      StrCat("take ", Printable(folder, kLongestLibraryPath), " out of ", kLibraryPathVariable)};
}

Words LoadedByLdSoConf(std::string_view title, std::string_view folder, std::string_view file) {
  const std::string name = Printable(file, kLongestLibraryPath);
  return {StrCat(name, " puts ", title, " first"),
          StrCat("take the line that leads to ", Printable(folder, kLongestLibraryPath), " out of ",
                 name)};
}

std::string AddToLibraryPath(std::string_view folder) {
  return StrCat("add ", Printable(folder, kLongestLibraryPath), " to ", kLibraryPathVariable);
}

}  // namespace launchgate
