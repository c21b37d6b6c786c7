#include "launchgate/client.h"

#include "client/batch_splitter.h"
#include "client/transport.h"
#include "launchgate/devices.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

template <typename Response, typename Request>
absl::StatusOr<Response> Call(Transport& transport, const Request& request) {
  Response response;
  ABSL_RETURN_IF_ERROR(transport.Call(request, &response));
  return response;
}

// Sends the digest, and the bytes only if the daemon lacks them.
template <typename Response, typename Request>
absl::StatusOr<Response> CallWithModule(Transport& transport, const Module& module,
                                        Request request) {
  request.mutable_module()->set_digest(module.digest());
  absl::StatusOr<Response> response = Call<Response>(transport, request);
  if (!absl::IsNotFound(response.status())) return response;
  request.mutable_module()->set_data(module.bytes());
  return Call<Response>(transport, request);
}

template <typename Request>
Request LaunchRequest(const v1::Launch& launch, std::string_view device) {
  Request request;
  *request.mutable_launch() = launch;
  request.set_device(device);
  return request;
}

}  // namespace

absl::StatusOr<Client> Client::Connect(std::string_view address, const ClientOptions& options) {
  ABSL_ASSIGN_OR_RETURN(auto transport, MakeGrpcTransport(address, options));
  return Client(std::move(transport)).For(options.tenant, options.job);
}

Client Client::For(std::string_view tenant, std::string_view job) const {
  Client client = *this;
  client.tenant_ = AsUtf8(tenant);
  client.job_ = AsUtf8(job);
  return client;
}

Client Client::ForPlacement() const {
  Client client = *this;
  client.for_placement_ = true;
  return client;
}

template <typename Request>
Request Client::Tagged(Request request) const {
  if (request.tenant().empty() && !tenant_.empty()) request.set_tenant(tenant_);
  if (request.job().empty() && !job_.empty()) request.set_job(job_);
  if constexpr (requires { request.part_of_placement(); }) {
    if (for_placement_) request.set_part_of_placement(true);
  }
  return request;
}

absl::StatusOr<v1::ListDevicesResponse> Client::ListDevices() const {
  return Call<v1::ListDevicesResponse>(*transport_, v1::ListDevicesRequest());
}

absl::StatusOr<v1::InspectResponse> Client::Inspect(const Module& module,
                                                    v1::InspectRequest request) const {
  return CallWithModule<v1::InspectResponse>(*transport_, module, std::move(request));
}

absl::StatusOr<v1::AdmitResponse> Client::Admit(const Module& module, const v1::Launch& launch,
                                                std::string_view device) const {
  return CallWithModule<v1::AdmitResponse>(*transport_, module,
                                           Tagged(LaunchRequest<v1::AdmitRequest>(launch, device)));
}

absl::Status Client::AdmitBatch(std::span<const Module> modules, v1::AdmitBatchRequest request,
                                v1::AdmitBatchResponse* response) const {
  response->Clear();
  BatchItems items;
  items.Swap(request.mutable_items());
  const v1::AdmitBatchRequest settings = Tagged(std::move(request));
  BatchSplitter splitter(*transport_, modules, items, settings, items.size());
  // Most batches have one part, which is parsed straight into the caller's message.
  if (!splitter.done()) {
    ABSL_RETURN_IF_ERROR(splitter.SendNext(response).status());
  }
  while (!splitter.done()) {
    v1::AdmitBatchResponse part;
    ABSL_RETURN_IF_ERROR(splitter.SendNext(&part).status());
    for (v1::Verdict& verdict : *part.mutable_verdicts())
      *response->add_verdicts() = std::move(verdict);
    response->mutable_item_errors()->MergeFrom(part.item_errors());
  }
  return absl::OkStatus();
}

absl::Status Client::AdmitInParts(std::span<const Module> modules, const BatchItems& items,
                                  const v1::AdmitBatchRequest& settings, int most_items,
                                  PartCallback take) const {
  const v1::AdmitBatchRequest tagged = Tagged(settings);
  BatchSplitter splitter(*transport_, modules, items, tagged, most_items);
  while (!splitter.done()) {
    google::protobuf::Arena arena;
    auto* response = google::protobuf::Arena::Create<v1::AdmitBatchResponse>(&arena);
    ABSL_ASSIGN_OR_RETURN(const ItemRange sent, splitter.SendNext(response));
    ABSL_RETURN_IF_ERROR(take(sent, *response));
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::PlanResponse> Client::Plan(const Module& module, const v1::Launch& launch,
                                              std::string_view device) const {
  return CallWithModule<v1::PlanResponse>(*transport_, module,
                                          Tagged(LaunchRequest<v1::PlanRequest>(launch, device)));
}

absl::StatusOr<v1::CheckWorkloadResponse> Client::CheckWorkload(const v1::Workload& workload,
                                                                const v1::CheckOptions& options,
                                                                std::string_view device) const {
  v1::CheckWorkloadRequest request = Tagged(v1::CheckWorkloadRequest());
  *request.mutable_workload() = workload;
  *request.mutable_options() = options;
  request.set_device(device);
  return Call<v1::CheckWorkloadResponse>(*transport_, request);
}

absl::Status Client::ReportCalls(const v1::ReportCallsRequest& request) const {
  v1::ReportCallsRequest tagged;
  for (const v1::TracedCall& call : request.calls()) *tagged.add_calls() = Tagged(call);
  return Call<v1::ReportCallsResponse>(*transport_, tagged).status();
}

absl::Status Client::ReportPlacement(const v1::ReportPlacementRequest& request) const {
  return Call<v1::ReportPlacementResponse>(*transport_, Tagged(request)).status();
}

absl::StatusOr<PreparedKernel> Client::Prepare(const Module& module, std::string_view kernel,
                                               std::string_view device) const {
  if (device == kAllDevices) return absl::InvalidArgumentError("prepare for one device at a time");
  // The watch comes first, so that no change after the snapshot can be missed.
  ABSL_ASSIGN_OR_RETURN(std::shared_ptr<const DeviceFeed> feed, transport_->Watch());
  v1::InspectRequest request;
  request.set_device(device);
  request.set_kernel(kernel);
  ABSL_ASSIGN_OR_RETURN(v1::InspectResponse response, Inspect(module, request));
  if (!kernel.empty() && !response.inspections().empty() &&
      response.inspections(0).kernel_count() != 0 &&
      response.inspections(0).module().kernels().empty()) {
    // The verdict on a wrong name lists the right ones.
    request.clear_kernel();
    ABSL_ASSIGN_OR_RETURN(response, Inspect(module, request));
  }
  if (response.inspections().empty()) return absl::InternalError("the daemon's answer is empty");
  return PreparedKernel::Make(std::move(*response.mutable_inspections(0)), kernel, std::move(feed));
}

absl::StatusOr<v1::PrepareKernelResponse> Client::PrepareBlob(const Module& module,
                                                              std::string_view kernel,
                                                              std::string_view device) const {
  v1::PrepareKernelRequest request;
  request.set_device(device);
  request.set_kernel(kernel);
  return CallWithModule<v1::PrepareKernelResponse>(*transport_, module, std::move(request));
}

absl::StatusOr<bool> Client::IsServing(std::string_view service) const {
  return transport_->IsServing(service);
}

absl::StatusOr<v1::DrainResponse> Client::Drain() const {
  return Call<v1::DrainResponse>(*transport_, v1::DrainRequest());
}

absl::StatusOr<v1::ResumeResponse> Client::Resume() const {
  return Call<v1::ResumeResponse>(*transport_, v1::ResumeRequest());
}

}  // namespace launchgate
