#pragma once

#include <string_view>

#include "launchgate/v1/kernel.pb.h"

namespace launchgate {

// Says what bytes that are no PTX, cubin or fatbin seem to be, and what to pass instead.
v1::LoadFailure ExplainNotAModule(std::string_view bytes);

}  // namespace launchgate
