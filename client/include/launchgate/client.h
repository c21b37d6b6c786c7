// Asks a launchgate daemon, or the same core inside this process, about kernel launches.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "launchgate/backend.h"
#include "launchgate/devices.h"
#include "launchgate/errors.h"
#include "launchgate/prepared.h"
#include "launchgate/v1/requests.pb.h"
#include "launchgate/v1/run.pb.h"

namespace launchgate {

inline constexpr std::string_view kDefaultAddress = "unix:/run/launchgate/launchgate.sock";

struct ClientOptions {
  // For each request with its retries. The default outlasts the daemon's limit on a compile.
  std::chrono::milliseconds timeout = std::chrono::seconds(120);
  // No request of this client outlasts it.
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
  // How long to keep trying a daemon that cannot be reached, as during its restart.
  std::chrono::milliseconds reconnect_for = std::chrono::seconds(2);
  // PEM files. TCP uses TLS if `tls` or any of them is set, by default with the system's roots.
  bool tls = false;
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;
  // The name in the daemon's certificate, where that is not the address.
  std::string tls_server_name;
  // Whose job it is, for the daemon's decision log and metrics. Client::For gives others.
  std::string tenant;
  std::string job;
};

struct LocalOptions {
  // By default both are looked for beside the running program, then on PATH.
  std::string worker;
  std::string ptxas;
  // For each request. Without it, only the limit on each compile holds.
  std::optional<std::chrono::milliseconds> timeout;
  // No request of this client outlasts it.
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
};

class Transport;

// Safe from many threads. Every call sends digests first and bytes only where the daemon lacks
// them, and retries what may be retried. A `device` is a UUID, an ordinal, a profile's name or
// "all"; empty means the first. The `module` and `modules` fields of a request are filled in here.
class Client : public Backend {
 public:
  // `address` is unix:PATH or HOST:PORT. Nothing is sent until the first call.
  static absl::StatusOr<Client> Connect(std::string_view address,
                                        const ClientOptions& options = {});

  // Needs no daemon. Each profile is a built-in name, "all" or a saved file. This call and
  // the next are not in launchgate::remote: link launchgate::client for them.
  static absl::StatusOr<Client> ForProfiles(const std::vector<std::string>& profiles,
                                            const LocalOptions& options = {});

  // The same for profiles that are at hand, such as a site file's. They are numbered in order. The
  // core starts with the first call.
  static absl::StatusOr<Client> ForDevices(std::vector<v1::Device> devices,
                                           const LocalOptions& options = {});

  // A client on the same connection, whose requests name this tenant and job.
  Client For(std::string_view tenant, std::string_view job = "") const;

  // A client on the same connection, whose verdicts the daemon neither logs nor counts. Follow them
  // with one ReportPlacement.
  Client ForPlacement() const;

  absl::StatusOr<v1::ListDevicesResponse> ListDevices() const;
  absl::StatusOr<v1::InspectResponse> Inspect(const Module& module,
                                              v1::InspectRequest request = {}) const override;
  absl::StatusOr<v1::AdmitResponse> Admit(const Module& module, const v1::Launch& launch,
                                          std::string_view device = "") const override;
  // Items index into `modules`. A batch of any length is split as the daemon needs.
  // `response` may be on an arena.
  absl::Status AdmitBatch(std::span<const Module> modules, v1::AdmitBatchRequest request,
                          v1::AdmitBatchResponse* response) const;
  // The same, for a batch whose verdicts should not all be in memory at once. Each part has at most
  // `most_items`. `settings` is a request with no modules and no items.
  absl::Status AdmitInParts(std::span<const Module> modules, const BatchItems& items,
                            const v1::AdmitBatchRequest& settings, int most_items,
                            PartCallback take) const override;
  absl::StatusOr<v1::PlanResponse> Plan(const Module& module, const v1::Launch& launch,
                                        std::string_view device = "") const override;

  // Judges the facts that launchgate/scan.h reads, or that `launchgate check --save` wrote.
  absl::StatusOr<v1::CheckWorkloadResponse> CheckWorkload(
      const v1::Workload& workload, const v1::CheckOptions& options = {},
      std::string_view device = "") const override;

  // Has the daemon log and count a job's failed calls, and disagreements with the driver.
  absl::Status ReportCalls(const v1::ReportCallsRequest& request) const;

  // Has the daemon log and count a placement as one decision.
  absl::Status ReportPlacement(const v1::ReportPlacementRequest& request) const;

  // Fetches a kernel's facts and one device's snapshot, and keeps watching that device.
  absl::StatusOr<PreparedKernel> Prepare(const Module& module, std::string_view kernel,
                                         std::string_view device = "") const;

  // The blob for launchgate/check.h.
  absl::StatusOr<v1::PrepareKernelResponse> PrepareBlob(const Module& module,
                                                        std::string_view kernel,
                                                        std::string_view device = "") const;

  // The gRPC health service: "" is the daemon with a usable GPU, "liveness" the daemon alone, and a
  // UUID that GPU.
  absl::StatusOr<bool> IsServing(std::string_view service = "") const;

  // These go to the administrators' socket: the daemon's Unix socket with ".admin" added.
  absl::StatusOr<v1::DrainResponse> Drain() const;
  absl::StatusOr<v1::ResumeResponse> Resume() const;

 private:
  explicit Client(std::shared_ptr<Transport> transport) : transport_(std::move(transport)) {}

  // Fills in the tenant and the job, where the request has none.
  template <typename Request>
  Request Tagged(Request request) const;

  std::shared_ptr<Transport> transport_;
  std::string tenant_;
  std::string job_;
  bool for_placement_ = false;
};

}  // namespace launchgate
