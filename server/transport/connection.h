#pragma once

#include <memory>

#include "grpc/event_engine/event_engine.h"
#include "lib/base/time.h"
#include "server/transport/tls.h"
#include "server/transport/upload_budget.h"

namespace launchgate {

using grpc_event_engine::experimental::EventEngine;

// What all connections share.
struct TransportOptions {
  std::shared_ptr<UploadBudget> budget;
  uint64_t max_request_bytes = 0;
  // A client that sends less than 1 MiB of its upload in this time, while others wait, is dropped.
  Seconds upload_timeout;
  // For TCP connections. Null without TLS.
  std::shared_ptr<TlsContext> tls;
};

// An accepted socket as gRPC is to see it: decrypted, and with its uploads kept within the budget.
std::unique_ptr<EventEngine::Endpoint> WrapConnection(std::unique_ptr<EventEngine::Endpoint> socket,
                                                      const TransportOptions& transport,
                                                      std::shared_ptr<EventEngine> engine);

}  // namespace launchgate
