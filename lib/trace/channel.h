// This process's connection to the monitor. It connects when the first record is sent.
#pragma once

#include <sys/types.h>
#include <sys/un.h>

#include <atomic>
#include <initializer_list>
#include <string_view>

#include "lib/trace/records.h"

namespace launchgate::trace {

using Tail = std::initializer_list<std::string_view>;

// Not thread-safe: the caller must hold a lock around Send().
class Channel {
 public:
  // Notes the monitor's address, before the job can change its environment.
  void ReadEnvironment();

  // Whether nothing more can be sent. The caller needs no lock.
  bool closed() const { return closed_.load(std::memory_order_relaxed); }

  // Sends a record, its tail in pieces and `fd`. If the monitor has gone or reads nothing for a few
  // seconds, returns false and closes for good. If `tail` runs into unreadable memory, zeros fill
  // the rest.
  bool Send(Record record, Tail tail = {}, int fd = -1);

  // Drops the parent's connection in a forked child, which then makes its own.
  void Forget();

 private:
  bool Connect();
  bool OwnsSocket() const;
  bool SendAll(std::string_view bytes, int fd) const;

  sockaddr_un address_{};
  int socket_ = -1;
  ino_t inode_ = 0;
  std::atomic<bool> closed_ = false;
};

}  // namespace launchgate::trace
