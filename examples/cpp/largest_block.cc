// Finds the largest block that a kernel can be launched with: one Prepare, then no further RPC.
#include <cstdint>
#include <iostream>

#include "launchgate/client.h"

namespace {

int Fail(const absl::Status& status) {
  std::cerr << status << "\n";
  return 2;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4)
    return Fail(absl::InvalidArgumentError("usage: largest_block ADDRESS MODULE KERNEL"));
  auto client = launchgate::Client::Connect(argv[1]);
  if (!client.ok()) return Fail(client.status());
  auto module = launchgate::Module::FromFile(argv[2]);
  if (!module.ok()) return Fail(module.status());
  auto kernel = client->Prepare(*module, argv[3]);
  if (!kernel.ok()) return Fail(kernel.status());

  for (uint32_t threads = 1024; threads > 0; threads -= 32) {
    launchgate::LaunchSpec launch;
    launch.block.x = threads;
    const launchgate::Assessment answer = kernel->Check(launch);
    if (answer.decision == launchgate::v1::DECISION_UNKNOWN) {
      return Fail(absl::UnavailableError(answer.unknown_reason));
    }
    if (answer.decision == launchgate::v1::DECISION_ADMIT) {
      std::cout << threads << " threads\n";
      return 0;
    }
  }
  std::cout << "no block size is admitted\n";
  return 1;
}
