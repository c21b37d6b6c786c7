#pragma once

#include <string>

#include "lib/workload/scan/content.h"

namespace launchgate {

// Reads what may be a layer of a container image to its end, and gives its content with the digest
// of its bytes. `named_digest` is the one that its name or its manifest gives, and may be empty.
// The bytes of a layer that is in the cache are only digested.
Content ReadLayer(const Input::Pull& bytes, const std::string& named_digest, int depth,
                  ScanContext& context);

}  // namespace launchgate
