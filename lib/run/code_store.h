#pragma once

#include <map>
#include <memory>
#include <string>
#include <tuple>

#include "lib/run/code.h"
#include "lib/run/receiver.h"

namespace launchgate {

// Gives every load of the same code one Code, whichever process made it. It must outlive them.
class CodeStore {
 public:
  // Takes a load's bytes and descriptor.
  std::shared_ptr<Code> Add(Message& load);

 private:
  std::shared_ptr<const CodeFile> FileOf(Fd fd, bool is_binary);

  // By device, inode and time of change. Entries that have expired are swept out now and then.
  std::map<std::tuple<dev_t, ino_t, int64_t>, std::weak_ptr<const CodeFile>> files_;
  // By file, and then by offset or digest.
  std::map<std::pair<const CodeFile*, std::string>, std::weak_ptr<Code>> codes_;
  size_t sweep_at_ = 0;
  uint64_t held_bytes_ = 0;
};

}  // namespace launchgate
