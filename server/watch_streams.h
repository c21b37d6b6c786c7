#pragma once

#include <memory>
#include <set>

#include "google/protobuf/message_lite.h"
#include "grpcpp/support/byte_buffer.h"
#include "grpcpp/support/server_callback.h"
#include "lib/base/mutex.h"

namespace launchgate {

using WatchStream = grpc::ServerWriteReactor<grpc::ByteBuffer>;

// The open streams that watch one value, such as the devices. Thread-safe.
class WatchStreams {
 public:
  // Starts a stream, which sends the latest value at once.
  WatchStream* Open();
  // Sends the value on every stream.
  void Publish(const google::protobuf::MessageLite& value);
  // Ends every stream, now and from now on. They would otherwise hold up a shutdown.
  void Close();

 private:
  class Stream;

  Mutex mutex_;
  std::set<std::shared_ptr<Stream>> streams_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const grpc::ByteBuffer> latest_ ABSL_GUARDED_BY(mutex_);
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace launchgate
