// Prepares one kernel, keeps it current, and judges each block size on standard input with no RPC.
#include <grpcpp/grpcpp.h>
#include <launchgate/check.h>

#include <fstream>
#include <iostream>
#include <iterator>
#include <thread>

#include "launchgate/v1/service.grpc.pb.h"

namespace {

namespace v1 = launchgate::v1;

int Fail(const std::string& message) {
  std::cerr << message << "\n";
  return 2;
}

// Returns whether the kernel is still valid.
bool Update(const v1::WatchDevicesResponse& node, int ordinal, launchgate_kernel* kernel) {
  if (ordinal >= node.devices_size()) return false;
  const v1::Device& gpu = node.devices(ordinal);
  const uint64_t free = gpu.has_free_memory_bytes() ? gpu.free_memory_bytes() : LAUNCHGATE_UNSET;
  return launchgate_kernel_update(kernel, gpu.generation(), free);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return Fail("usage: gate ADDRESS MODULE KERNEL");
  std::ifstream file(argv[2], std::ios::binary);
  if (!file) return Fail(std::string("cannot open ") + argv[2]);
  v1::LaunchGateService::Stub stub(
      grpc::CreateChannel(argv[1], grpc::InsecureChannelCredentials()));

  v1::PrepareKernelRequest request;
  request.mutable_module()->mutable_data()->assign(std::istreambuf_iterator<char>(file), {});
  request.set_kernel(argv[3]);
  v1::PrepareKernelResponse prepared;
  grpc::ClientContext call;
  const grpc::Status status = stub.PrepareKernel(&call, request, &prepared);
  if (!status.ok()) return Fail(status.error_message());
  if (prepared.blob().empty()) return Fail(prepared.reason());

  launchgate_kernel* kernel = nullptr;
  const launchgate_status opened =
      launchgate_kernel_open(prepared.blob().data(), prepared.blob().size(), &kernel);
  if (opened != LAUNCHGATE_OK) return Fail(launchgate_status_text(opened));

  // The stream starts with the devices as they are now, so no change since the blob is missed.
  grpc::ClientContext watch;
  std::thread watcher([&] {
    const auto stream = stub.WatchDevices(&watch, {});
    v1::WatchDevicesResponse node;
    while (stream->Read(&node) && Update(node, prepared.device().caps().ordinal(), kernel)) {
    }
    launchgate_kernel_invalidate(kernel);
  });

  launchgate_launch launch;
  launchgate_launch_init(&launch, sizeof launch);
  launchgate_result result;
  while (std::cin >> launch.block[0]) {
    if (launchgate_check(kernel, &launch, &result)) {
      std::cout << "admit" << std::endl;
    } else if (result.decision == LAUNCHGATE_REJECT) {
      std::cout << "reject: " << launchgate_code_name(result.violations[0].code) << std::endl;
    } else {
      std::cout << "unknown: " << result.reason << std::endl;
    }
  }
  watch.TryCancel();
  watcher.join();
  launchgate_kernel_close(kernel);
  return 0;
}
