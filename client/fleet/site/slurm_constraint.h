#pragma once

#include <string>
#include <vector>

namespace launchgate {

// "(a&b)|c", for alternatives as SiteKind has them.
std::string SlurmExpression(const std::vector<std::vector<std::string>>& alternatives);

}  // namespace launchgate
