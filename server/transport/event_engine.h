#pragma once

#include "server/transport/connection.h"

namespace launchgate {

// Makes gRPC pass every connection that it accepts through WrapConnection, for the life of the
// process. Call it before anything else of gRPC.
void InstallTransport(TransportOptions transport);

// How many listeners gRPC has made that do so. Any other would have no TLS.
size_t WrappedListeners();

}  // namespace launchgate
