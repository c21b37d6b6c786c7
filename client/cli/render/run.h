// What `launchgate run` writes to standard error. It is never coloured, since that may be a log.
#pragma once

#include <string>

#include "launchgate/v1/run.pb.h"

namespace launchgate::cli {

std::string FailureText(const v1::TracedCall& call);

std::string RunSummaryText(const v1::RunReport& report);

}  // namespace launchgate::cli
