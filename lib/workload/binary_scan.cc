#include "lib/workload/binary_scan.h"

#include <map>

#include "lib/api/errors.h"
#include "lib/base/capability.h"
#include "lib/base/mutex.h"
#include "lib/base/parallel.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/policy/assess/scope.h"

namespace launchgate {
namespace {

// Each holds one image in memory.
constexpr size_t kThreads = 4;

class Scanner {
 public:
  Scanner(const BinaryScan& scan, const v1::InspectRequest& request, BinaryScan::Visit visit)
      : scan_(scan), request_(request), visit_(visit) {
    for (size_t i = 0; i < scan.devices.size(); ++i) {
      devices_by_capability_[CapabilityOf(scan.devices[i].caps())].push_back(i);
    }
  }

  absl::Status Run() {
    ParallelFor(scan_.file.fatbins().size(), kThreads, [this](size_t fatbin) {
      if (status().ok()) Finish(InspectOnEachDevice(fatbin));
    });
    return status();
  }

 private:
  absl::Status InspectOnEachDevice(size_t fatbin) {
    for (const auto& [capability, devices] : devices_by_capability_) {
      ABSL_ASSIGN_OR_RETURN(const Module slice, scan_.whole_fatbins
                                                    ? scan_.file.Whole(fatbin)
                                                    : scan_.file.Slice(fatbin, capability));
      for (const size_t device : devices) {
        ABSL_ASSIGN_OR_RETURN(
            const v1::Inspection inspection,
            InspectOnDevice(scan_.backend, slice, scan_.devices[device], request_));
        const MutexLock lock(mutex_);
        ABSL_RETURN_IF_ERROR(visit_(fatbin, device, inspection));
      }
    }
    return absl::OkStatus();
  }

  void Finish(const absl::Status& outcome) {
    const MutexLock lock(mutex_);
    status_.Update(outcome);
    if (scan_.options.on_progress) {
      scan_.options.on_progress(scan_.part, ++done_, scan_.file.fatbins().size());
    }
  }

  absl::Status status() {
    const MutexLock lock(mutex_);
    return status_;
  }

  const BinaryScan& scan_;
  const v1::InspectRequest& request_;
  std::map<int, std::vector<size_t>> devices_by_capability_;

  Mutex mutex_;
  const BinaryScan::Visit visit_ ABSL_GUARDED_BY(mutex_);
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
  size_t done_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace

absl::StatusOr<v1::Inspection> InspectOnDevice(const Backend& backend, const Module& module,
                                               const v1::Device& device,
                                               v1::InspectRequest request) {
  request.set_device(RequestName(device));
  absl::StatusOr<v1::InspectResponse> response = backend.Inspect(module, std::move(request));
  v1::Inspection inspection;
  if (response.ok() && response->inspections_size() == 1) {
    inspection.Swap(response->mutable_inspections(0));
  } else if (response.ok()) {
    return absl::InternalError("the daemon did not answer for one device");
  } else if (IsPastLimit(response.status())) {
    inspection.mutable_verdict()->set_decision(v1::DECISION_UNKNOWN);
    inspection.mutable_verdict()->set_reason(Printable(response.status().message()));
  } else {
    return response.status();
  }
  return inspection;
}

absl::Status BinaryScan::InspectFatbins(const v1::InspectRequest& request, Visit visit) const {
  return Scanner(*this, request, visit).Run();
}

void NarrowScopesToBinary(v1::Verdict* verdict) {
  for (v1::Violation& violation : *verdict->mutable_violations()) {
    if (violation.scope() == v1::SCOPE_ANY_GPU && ScopeDependsOnImages(violation.code())) {
      violation.set_scope(v1::SCOPE_THIS_GPU);
    }
  }
}

}  // namespace launchgate
