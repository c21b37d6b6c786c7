// This process's connection to the monitor. It is made for the first record.
#pragma once

#include <sys/types.h>
#include <sys/un.h>

#include <atomic>
#include <string_view>

#include "lib/trace/records.h"

namespace launchgate::trace {

// Sends are made under the caller's lock.
class Channel {
 public:
  // Notes the monitor's address, before the job can change its environment.
  void ReadEnvironment();

  // Whether nothing more can be sent. It needs no lock.
  bool closed() const { return closed_.load(std::memory_order_relaxed); }

  // Closes the channel for good if the monitor has gone, or takes nothing for a few seconds. Where
  // the memory of `tail` ends early, zeros are sent for the rest.
  bool Send(Record record, std::string_view tail = {}, int fd = -1);

  // In a forked child, which makes a connection of its own.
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
