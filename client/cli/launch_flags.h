// The flags that describe a launch: one for each field of its proto.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace launchgate::cli {

struct LaunchField {
  // "grid", "contract.rank".
  std::string key;
  // Such as "X[,Y[,Z]]"; empty for a switch.
  std::string_view placeholder;
  std::string_view help;
};

std::vector<LaunchField> LaunchFields();

// Whether a field of the contract also has a flag without "contract-".
bool IsThreshold(const LaunchField& field);

}  // namespace launchgate::cli
