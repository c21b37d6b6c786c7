// Unpacks one compressed stream, and verifies each checksum that the stream has.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "lib/workload/scan/archive_reader.h"

struct z_stream_s;

namespace launchgate {

// Destroy a decompressor on the thread that made it, though another may call Next.
class Decompressor {
 public:
  // `input` is of the kind kCompressed, and must outlive the decompressor.
  explicit Decompressor(Input& input);
  Decompressor(const Decompressor&) = delete;
  ~Decompressor();

  // As Input::Pull. Damage is DATA_LOSS, and may show only at the stream's end.
  absl::StatusOr<std::string_view> Next();

 private:
  absl::StatusOr<std::string_view> Inflate();

  Input& input_;
  absl::Status status_;
  // libarchive reads every format but gzip, whose checksum it would pass over.
  std::optional<ArchiveReader> other_;
  bool is_empty_ = false;
  std::unique_ptr<z_stream_s> gzip_;
  std::string_view packed_;
  std::string unpacked_;
  // A gzip file is a row of members, each with its own checksum.
  bool between_members_ = false;
};

}  // namespace launchgate
