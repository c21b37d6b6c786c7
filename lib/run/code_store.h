#pragma once

#include <map>
#include <memory>
#include <string>
#include <tuple>

#include "lib/run/code.h"
#include "lib/run/receiver.h"

namespace launchgate {

// Shares one Code among all loads of the same code, by any process. Must outlive every Code.
class CodeStore {
 public:
  // Returns the Code for a kLoad message, and moves the bytes and the descriptor out of `load`.
  std::shared_ptr<Code> Add(Message& load);

 private:
  std::shared_ptr<const CodeFile> FileOf(Fd fd, bool is_binary);

  // Keyed by device, inode and ctime. Add() sweeps expired entries out of both maps now and then.
  std::map<std::tuple<dev_t, ino_t, int64_t>, std::weak_ptr<const CodeFile>> files_;
  // Keyed by the file, and by the code's offset in it or the SHA-256 of its bytes.
  std::map<std::pair<const CodeFile*, std::string>, std::weak_ptr<Code>> codes_;
  size_t sweep_at_ = 0;
  uint64_t held_bytes_ = 0;
};

}  // namespace launchgate
