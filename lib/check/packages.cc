#include "lib/check/packages.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

using Fields = std::vector<std::string_view>;

// Has no name unless the file is named as a package's tools name it.
v1::Package PackageOfArchive(std::string_view file) {
  if (absl::ConsumeSuffix(&file, ".whl")) {
    // NAME-VERSION[-BUILD]-PYTHON-ABI-PLATFORM
    if (std::ranges::count(file, '-') >= 4) return PipPackageNamed(file);
  } else if (absl::ConsumeSuffix(&file, ".conda")) {
    // NAME-VERSION-BUILD, where only the name can have a dash.
    if (const Fields fields = absl::StrSplit(file, '-'); fields.size() >= 3) {
      const std::string_view version = fields[fields.size() - 2];
      return MakePackage(v1::PACKAGE_MANAGER_CONDA, {file.begin(), version.begin() - 1}, version,
                         fields.back());
    }
  } else if (absl::ConsumeSuffix(&file, ".deb")) {
    // NAME_VERSION_ARCHITECTURE
    if (const Fields fields = absl::StrSplit(file, '_'); fields.size() == 3) {
      return MakePackage(v1::PACKAGE_MANAGER_DPKG, fields[0], fields[1]);
    }
  }
  return {};
}

// "cuda", "cuda120", "cu12" or "gpu".
bool IsCudaTag(std::string_view word) {
  return word.starts_with("cuda") || word == "gpu" ||
         (word.size() > 2 && word.starts_with("cu") && absl::ascii_isdigit(word[2]));
}

}  // namespace

v1::Package MakePackage(v1::PackageManager manager, std::string_view name, std::string_view version,
                        std::string_view build) {
  v1::Package package;
  package.set_manager(manager);
  package.set_name(Printable(name, kLongestPackageField));
  package.set_version(Printable(version, kLongestPackageField));
  package.set_build(Printable(build, kLongestPackageField));
  return package;
}

v1::Package PipPackageNamed(std::string_view name_and_version) {
  const std::pair<std::string_view, std::string_view> fields =
      absl::StrSplit(name_and_version, '-');
  return MakePackage(v1::PACKAGE_MANAGER_PIP, absl::StrReplaceAll(fields.first, {{"_", "-"}}),
                     fields.second);
}

v1::Package PackageOf(const v1::Part& part) {
  if (part.has_package()) {
    const v1::Package& own = part.package();
    return MakePackage(own.manager(), own.name(), own.version(), own.build());
  }
  v1::Package package;
  const Fields folders = absl::StrSplit(part.path(), '/');
  for (size_t i = 0; i + 1 < folders.size() && package.name().empty(); ++i) {
    package = PackageOfArchive(folders[i]);
    if (i != 0 && IsSitePackages(folders[i - 1])) {
      // auditwheel puts a package's libraries into NAME.libs.
      package =
          MakePackage(v1::PACKAGE_MANAGER_UNSPECIFIED, absl::StripSuffix(folders[i], ".libs"));
    }
  }
  return package;
}

std::string PackageTitle(const v1::Package& package) {
  if (package.name().empty() || package.version().empty()) return package.name();
  return absl::StrCat(package.name(), " ", package.version());
}

bool IsCudaBuild(const v1::Package& package) {
  // Many of NVIDIA's own packages, such as nvidia-nvtx-cu12, are only meant to go with CUDA.
  if (package.name().starts_with("nvidia-")) return false;
  const std::string_view name = package.name();
  const bool tagged_name = package.manager() == v1::PACKAGE_MANAGER_PIP &&
                           absl::StrContains(name, '-') &&
                           IsCudaTag(name.substr(name.rfind('-') + 1));
  const std::string tags = absl::StrCat(package.version(), "_", package.build());
  const Fields words = absl::StrSplit(tags, absl::ByAnyChar("_+."));
  return tagged_name || std::ranges::any_of(words, IsCudaTag);
}

}  // namespace launchgate
