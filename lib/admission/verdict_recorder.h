#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "launchgate/v1/requests.pb.h"
#include "lib/admission/decision_log.h"
#include "lib/admission/job_owner.h"
#include "lib/admission/tenant_stats.h"

namespace launchgate {

// Counts one request's verdicts, and logs its rejects and unknowns. A request can fail half way or
// be started again, so nothing shows until it calls Publish.
class VerdictRecorder {
 public:
  // The parts of the core that it uses.
  struct Core {
    Stats& stats;
    TenantStats& tenants;
    // Null where the log is off.
    DecisionLog* log;
    // If false, nothing is logged or counted.
    bool records = true;
  };

  // What a line says that a brief verdict does not.
  struct Subject {
    const v1::Device& device;
    std::string_view kernel;
    std::string_view module_digest;
    std::string_view summary;
  };

  // `method` must outlive this.
  VerdictRecorder(const Core& core, std::string_view method, JobOwner owner)
      : core_(core), method_(method), owner_(std::move(owner)) {}

  // Makes the line of a verdict that is no admit. `describe` gives its Subject, and is called only
  // where the log has room.
  template <typename Describe>
  void Note(const v1::Verdict& verdict, const Describe& describe) {
    if (verdict.decision() == v1::DECISION_ADMIT || core_.log == nullptr || !core_.records) return;
    if (noted_++ < Room()) AddLine(verdict, describe());
  }

  // Notes and tallies a placement, which is logged whatever its decision.
  void NotePlacement(const v1::ReportPlacementRequest& placement);

  // To take back what was noted for an item of a batch that then failed.
  uint64_t noted() const { return noted_; }
  void KeepFirst(uint64_t noted);

  void Tally(const google::protobuf::RepeatedPtrField<v1::Verdict>& verdicts);
  // Adds what a copy of this, made while it was new, has noted and tallied.
  void Absorb(VerdictRecorder other);
  // Counts what was tallied, and logs what was noted.
  void Publish();

 private:
  uint64_t Room();
  v1::DecisionLogLine& StartLine(v1::Decision decision, std::string_view reason);
  void AddLine(const v1::Verdict& verdict, const Subject& subject);

  const Core core_;
  const std::string_view method_;
  const JobOwner owner_;
  // Looked up when it is first needed.
  std::optional<uint64_t> room_;
  std::array<uint64_t, v1::Decision_ARRAYSIZE> decisions_{};
  std::array<uint64_t, v1::Code_ARRAYSIZE> violations_{};
  uint64_t noted_ = 0;
  std::vector<v1::DecisionLogLine> lines_;
};

}  // namespace launchgate
