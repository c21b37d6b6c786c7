#pragma once

#include <map>
#include <string>
#include <string_view>

namespace launchgate {

inline constexpr std::string_view kRequirePrefix = "NVIDIA_REQUIRE_";
inline constexpr std::string_view kRequireCuda = "NVIDIA_REQUIRE_CUDA";
inline constexpr std::string_view kDisableRequire = "NVIDIA_DISABLE_REQUIRE";
inline constexpr std::string_view kCudaVersionVariable = "CUDA_VERSION";
inline constexpr std::string_view kLibraryPathVariable = "LD_LIBRARY_PATH";

inline bool BearsOnStartUp(std::string_view name) {
  return name.starts_with(kRequirePrefix) || name == kDisableRequire ||
         name == kCudaVersionVariable || name == kLibraryPathVariable;
}

// The variables of a container that bear on its start-up.
class ContainerEnvironment {
 public:
  using Variables = std::map<std::string, std::string, std::less<>>;

  // Takes NAME=VALUE, and passes over any other variable. A later value replaces an earlier one.
  void Set(std::string_view variable) {
    const std::string_view name = variable.substr(0, variable.find('='));
    if (BearsOnStartUp(name) && name != variable) {
      variables_[std::string(name)] = variable.substr(name.size() + 1);
    }
  }

  // Empty if the variable is not set.
  std::string_view Get(std::string_view name) const {
    const auto found = variables_.find(name);
    return found != variables_.end() ? std::string_view(found->second) : "";
  }

  const Variables& variables() const { return variables_; }

 private:
  Variables variables_;
};

}  // namespace launchgate
