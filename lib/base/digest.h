#pragma once

#include <string>
#include <string_view>

namespace launchgate {

// In lower-case hexadecimal.
std::string Sha256(std::string_view bytes);

}  // namespace launchgate
