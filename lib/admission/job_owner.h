#pragma once

#include <string>
#include <string_view>

#include "lib/admission/caller.h"
#include "lib/admission/options.h"
#include "lib/base/text.h"

namespace launchgate {

// Whose job a request is for, as the logs and the metrics name it.
struct JobOwner {
  static constexpr size_t kLongestName = 256;

  template <typename Request>
  static JobOwner Of(const Request& request, const Caller& caller, const Options& options) {
    const auto name = [](std::string_view given, std::string_view otherwise) {
      return Abridged(given.empty() ? otherwise : given, kLongestName);
    };
    const std::string& certified = caller.authenticated_tenant;
    return {name(certified.empty() ? request.tenant() : certified, options.default_tenant),
            name(request.job(), options.default_job)};
  }

  std::string tenant;
  std::string job;
};

}  // namespace launchgate
