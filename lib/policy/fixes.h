// Advice that several messages share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace launchgate {

// How to build for a target such as "sm_90a".
std::string RebuildWith(std::string_view target);

// For a GPU, such as "sm_86", that has no image where these targets have one.
std::string AddCodeFor(std::string_view gpu, const std::vector<std::string>& targets);

// For code that needs a symbol which nothing defines.
std::string HowToLink(std::string_view symbol);

// "driver 550 (CUDA 12.4)"
std::string DriverName(int cuda);

// For code that needs the driver of this CUDA release.
std::string UseNewerDriver(int cuda);

struct Words {
  std::string message;
  std::string fix;
};

// For a kernel that only the images of these targets hold.
Words OnlyInOtherImages(std::string_view gpu, const std::vector<std::string>& targets);

}  // namespace launchgate
