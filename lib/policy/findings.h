#pragma once

#include <string_view>

#include "launchgate/launch.h"

namespace launchgate {

// The order in which the driver meets faults. The earliest one gives its error.
enum class Stage : uint8_t {
  kContext,
  kLoad,
  kLookup,
  kArguments,
  kClusterAxis,
  kGrid,
  kCluster,
  kCooperative,
  kSharedMemory,
  kRegisters,
  kLargeCluster,
  kReservation,
  // The driver would launch: the rule is the caller's own.
  kCaller,
};

struct DriverFault {
  Stage stage;
  std::string_view error;
};

inline constexpr DriverFault kCallersRule{Stage::kCaller, ""};

// Collects what the rules find into an Assessment.
class Findings {
 public:
  explicit Findings(Assessment* out) : out_(*out) {}

  void Add(v1::Code code, const DriverFault& fault, uint64_t requested = 0, uint64_t limit = 0,
           int axis = 0) {
    if (out_.finding_count < out_.finding_slots.size()) {
      out_.finding_slots[out_.finding_count++] = {code, axis, requested, limit};
    }
    if (fault.stage < first_) {
      first_ = fault.stage;
      out_.driver_error = fault.error;
    }
  }

  // Reports the first axis on which two shapes differ, if any.
  void AddIfDifferent(v1::Code code, const DriverFault& fault, const Dim3& given,
                      const Dim3& wanted) {
    for (int axis = 0; axis < 3; ++axis) {
      if (given[axis] != wanted[axis]) return Add(code, fault, given[axis], wanted[axis], axis);
    }
  }

  // A rule could not be applied. Another rule that is broken still makes a reject.
  void Doubt(std::string_view reason) {
    if (out_.unknown_reason.empty()) out_.unknown_reason = reason;
  }

  void Decide() {
    if (out_.finding_count != 0) {
      out_.decision = v1::DECISION_REJECT;
      out_.unknown_reason = {};
    } else {
      out_.decision = out_.unknown_reason.empty() ? v1::DECISION_ADMIT : v1::DECISION_UNKNOWN;
    }
  }

 private:
  Assessment& out_;
  Stage first_ = Stage::kCaller;
};

}  // namespace launchgate
