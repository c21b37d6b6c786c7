// Takes the records of every traced process off their sockets, on a thread of its own, so that no
// job waits while the monitor reads code.
#pragma once

#include <deque>
#include <list>
#include <optional>
#include <string>
#include <thread>

#include "lib/base/file.h"
#include "lib/base/mutex.h"
#include "lib/base/time.h"
#include "lib/trace/records.h"

namespace launchgate {

struct Message {
  // Identifies the connection. A process makes a new one after each exec.
  uint64_t connection = 0;
  pid_t pid = 0;
  // Marks the end of the connection. The fields below are then empty.
  bool is_last = false;
  trace::Record record;
  std::string tail;
  Fd fd{-1};
};

class Receiver {
 public:
  // Once `stop` is readable, the receiver reads what has been sent and ends every connection.
  // `stop` must outlive the receiver.
  Receiver(Fd listener, const Fd& stop);

  // Waits for the next message. Returns nullopt at the deadline, or after the last message.
  std::optional<Message> Take(Clock::time_point deadline);
  // Whether the last message has been taken.
  bool done();

 private:
  struct Connection {
    Fd socket;
    // The message that is being read, and how many of its bytes have come.
    Message message;
    size_t received = 0;
  };

  void Run();
  void Accept();
  // Reads from the socket at most `most_pieces` times. Returns false once the connection has ended.
  bool Read(Connection& connection, int most_pieces);
  void Put(Message message);

  const Fd listener_;
  const Fd& stop_;
  std::list<Connection> connections_;
  uint64_t accepted_ = 0;

  Mutex mutex_;
  CondVar changed_;
  std::deque<Message> queue_ ABSL_GUARDED_BY(mutex_);
  size_t queued_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;
  std::jthread thread_;
};

}  // namespace launchgate
