#include "server/transport/event_engine.h"

#include <atomic>
#include <cstdlib>

namespace launchgate {
namespace {

namespace engine = grpc_event_engine::experimental;

std::atomic<size_t> listeners_made = 0;

// gRPC's own engine, but for what its listeners accept.
class WrappingEngine final : public EventEngine {
 public:
  explicit WrappingEngine(TransportOptions transport) : transport_(std::move(transport)) {}

  absl::StatusOr<std::unique_ptr<Listener>> CreateListener(
      Listener::AcceptCallback on_accept, absl::AnyInvocable<void(absl::Status)> on_shutdown,
      const engine::EndpointConfig& config,
      std::unique_ptr<engine::MemoryAllocatorFactory> allocators) override {
    ++listeners_made;
    return base_->CreateListener(
        [this, on_accept = std::move(on_accept)](std::unique_ptr<Endpoint> socket,
                                                 engine::MemoryAllocator allocator) mutable {
          on_accept(WrapConnection(std::move(socket), transport_, base_), std::move(allocator));
        },
        std::move(on_shutdown), config, std::move(allocators));
  }

  ConnectionHandle Connect(OnConnectCallback on_connect, const ResolvedAddress& address,
                           const engine::EndpointConfig& config, engine::MemoryAllocator allocator,
                           Duration timeout) override {
    return base_->Connect(std::move(on_connect), address, config, std::move(allocator), timeout);
  }
  bool CancelConnect(ConnectionHandle handle) override { return base_->CancelConnect(handle); }
  bool IsWorkerThread() override { return base_->IsWorkerThread(); }
  absl::StatusOr<std::unique_ptr<DNSResolver>> GetDNSResolver(
      const DNSResolver::ResolverOptions& options) override {
    return base_->GetDNSResolver(options);
  }
  void Run(Closure* task) override { base_->Run(task); }
  void Run(absl::AnyInvocable<void()> task) override { base_->Run(std::move(task)); }
  TaskHandle RunAfter(Duration when, Closure* task) override { return base_->RunAfter(when, task); }
  TaskHandle RunAfter(Duration when, absl::AnyInvocable<void()> task) override {
    return base_->RunAfter(when, std::move(task));
  }
  bool Cancel(TaskHandle handle) override { return base_->Cancel(handle); }

 private:
  const TransportOptions transport_;
  const std::shared_ptr<EventEngine> base_ = engine::CreateEventEngine();
};

}  // namespace

void InstallTransport(TransportOptions transport) {
  // One of gRPC's experiments has it listen without the engine.
  unsetenv("GRPC_EXPERIMENTS");
  engine::SetDefaultEventEngine(std::make_shared<WrappingEngine>(std::move(transport)));
}

size_t WrappedListeners() { return listeners_made; }

}  // namespace launchgate
