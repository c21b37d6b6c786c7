// Reads a SquashFS file system through unsquashfs, which writes a listing and then each file's
// bytes to a pipe. Nothing is mounted or written, and a crash on damaged input stays in that
// program.
#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "lib/base/child_process.h"
#include "lib/base/pipe_reader.h"
#include "lib/workload/scan/input.h"
#include "lib/workload/scan/member_source.h"

namespace launchgate {

// The members in the output of `unsquashfs -pf -`.
class PseudoFileReader : public MemberSource {
 public:
  PseudoFileReader(Input::Pull output, Budget& budget)
      : output_(std::move(output)), budget_(budget) {}

  absl::StatusOr<std::optional<ArchiveMember>> Next() override;
  absl::StatusOr<std::string_view> Read() override;
  const absl::Status& status() const override { return status_; }
  bool is_sequential() const override { return true; }

 private:
  absl::Status Advance();
  absl::Status ReadListing();
  absl::StatusOr<std::string> ReadUntil(char end, bool has_escapes);
  // The next bytes, of which there are at least one and at most `most`.
  absl::StatusOr<std::string_view> Take(uint64_t most);

  const Input::Pull output_;
  Budget& budget_;
  absl::Status status_;
  std::string_view pending_;
  bool is_listed_ = false;
  std::deque<ArchiveMember> members_;
  uint64_t left_of_member_ = 0;
};

// Use the object on the thread that made it.
class Unsquashfs {
 public:
  // The file system starts at `offset` in the file.
  static absl::StatusOr<Unsquashfs> Start(int fd, uint64_t offset, Budget& budget);

  // As Input::Pull. The end is an error if the program failed.
  absl::StatusOr<std::string_view> Next();

 private:
  Unsquashfs(std::unique_ptr<ChildProcess> process, Budget& budget);

  std::unique_ptr<ChildProcess> process_;
  PipeReader output_;
};

}  // namespace launchgate
