// Sets a launch's fields by name. Flags, batch keys and completion all come from the proto.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "launchgate/v1/launch.pb.h"

namespace launchgate::cli {

struct LaunchField {
  // "grid", "contract.rank".
  std::string key;
  // Such as "X[,Y[,Z]]"; empty for a switch.
  std::string_view placeholder;
  std::string_view help;
};

std::vector<LaunchField> LaunchFields();

// A flag's argument is text. A JSON array's elements are joined with commas.
struct Value {
  enum class Kind : uint8_t { kText, kNumber, kBool, kList, kNull };

  std::string text;
  Kind kind = Kind::kText;
};

absl::Status SetLaunchField(std::string_view key, const Value& value, v1::Launch* launch);

}  // namespace launchgate::cli
