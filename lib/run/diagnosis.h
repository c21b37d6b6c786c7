#pragma once

#include <string_view>

#include "launchgate/v1/run.pb.h"
#include "lib/base/text.h"

namespace launchgate {

// The texts may hold a job's own paths and variables.
inline v1::Diagnosis MakeDiagnosis(v1::Problem problem, std::string_view message,
                                   std::string_view fix) {
  constexpr size_t kLongestText = 2000;
  v1::Diagnosis diagnosis;
  diagnosis.set_problem(problem);
  diagnosis.set_message(Printable(message, kLongestText));
  diagnosis.set_fix(Printable(fix, kLongestText));
  return diagnosis;
}

}  // namespace launchgate
