// The least that a batch can cost: a server that returns the same bytes, ready-made.

#include <sys/wait.h>

#include <csignal>

#include "grpcpp/grpcpp.h"
#include "lib/base/file.h"
#include "tests/bench/rig.h"

namespace launchgate::bench {
namespace {

using Rpcs = v1::LaunchGateService;

class ReadyMade final : public Rpcs::WithRawCallbackMethod_AdmitBatch<Rpcs::Service> {
 public:
  explicit ReadyMade(const std::string& answer) : answer_(answer) {}

  grpc::ServerUnaryReactor* AdmitBatch(grpc::CallbackServerContext* context,
                                       const grpc::ByteBuffer*, grpc::ByteBuffer* out) override {
    *out = grpc::ByteBuffer(&answer_, 1);
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    reactor->Finish(grpc::Status::OK);
    return reactor;
  }

 private:
  const grpc::Slice answer_;
};

}  // namespace

FloorServer::FloorServer(const std::filesystem::path& folder, const std::string& answer)
    : address_("unix:" + (folder / "floor").string()) {
  Must(ReplaceFile(folder / "answer", answer));
  pid_ = Spawn({"/proc/self/exe", "--floor", address_, folder / "answer"});
}

FloorServer::~FloorServer() {
  if (kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
}

void RunFloorServer(const std::string& address, const std::filesystem::path& answer) {
  ReadyMade service(Must(ReadFile(answer)));
  grpc::ServerBuilder builder;
  builder.AddListeningPort(address, grpc::InsecureServerCredentials()).RegisterService(&service);
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr) throw std::runtime_error("cannot listen on " + address);
  server->Wait();
}

}  // namespace launchgate::bench
