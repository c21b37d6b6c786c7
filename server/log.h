#pragma once

namespace launchgate {

// Sends the log to standard error, whatever GRPC_VERBOSITY says. The lines of gRPC and Protobuf,
// such as one for each failed handshake, are limited to a few a minute unless GRPC_TRACE is set.
void StartLog();

}  // namespace launchgate
