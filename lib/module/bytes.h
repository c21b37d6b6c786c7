#pragma once

#include <cstring>
#include <string_view>

namespace launchgate {

// A little-endian number at any alignment; 0 where it is not wholly within `bytes`.
template <typename Number>
Number NumberAt(std::string_view bytes, size_t offset) {
  Number value = 0;
  if (offset <= bytes.size() && bytes.size() - offset >= sizeof value) {
    std::memcpy(&value, bytes.data() + offset, sizeof value);
  }
  return value;
}

}  // namespace launchgate
