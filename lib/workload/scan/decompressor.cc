#include "lib/workload/scan/decompressor.h"

#define ZLIB_CONST
#include <zlib.h>

#include "lib/base/status.h"

namespace launchgate {
namespace {

constexpr size_t kInflatedChunkBytes = 256 << 10;
// The largest window, and a gzip header and trailer.
constexpr int kGzipWindowBits = MAX_WBITS + 16;

absl::Status GzipError(int code, const char* message) {
  if (code == Z_MEM_ERROR) return absl::ResourceExhaustedError("out of memory");
  return absl::DataLossError(
      absl::StrCat("the gzip data is damaged: ", message != nullptr ? message : zError(code)));
}

}  // namespace

Decompressor::Decompressor(Input& input) : input_(input) {
  if (input.head().starts_with("\x1f\x8b")) {
    gzip_ = std::make_unique<z_stream>();
    unpacked_.resize(kInflatedChunkBytes);
    const int code = inflateInit2(gzip_.get(), kGzipWindowBits);
    if (code != Z_OK) status_ = GzipError(code, nullptr);
    return;
  }
  const auto only_member = other_.emplace(input, FileKind::kCompressed).Next();
  status_ = only_member.status();
  is_empty_ = status_.ok() && !only_member->has_value();
}

Decompressor::~Decompressor() {
  if (gzip_ != nullptr) inflateEnd(gzip_.get());
}

absl::StatusOr<std::string_view> Decompressor::Next() {
  ABSL_RETURN_IF_ERROR(status_);
  if (is_empty_) return std::string_view();
  absl::StatusOr<std::string_view> bytes = other_.has_value() ? other_->Read() : Inflate();
  status_ = bytes.status();
  return bytes;
}

absl::StatusOr<std::string_view> Decompressor::Inflate() {
  for (;;) {
    bool input_ended = false;
    if (packed_.empty()) {
      ABSL_ASSIGN_OR_RETURN(packed_, input_.Next());
      input_ended = packed_.empty();
    }
    if (between_members_) {
      if (input_ended) return std::string_view();
      // gzip takes zeros after a member, with which tar fills a tape's last block.
      packed_.remove_prefix(std::min(packed_.find_first_not_of('\0'), packed_.size()));
      if (packed_.empty()) continue;
      inflateReset(gzip_.get());
    }
    gzip_->next_in = reinterpret_cast<const Bytef*>(packed_.data());
    gzip_->avail_in = packed_.size();
    gzip_->next_out = reinterpret_cast<Bytef*>(unpacked_.data());
    gzip_->avail_out = unpacked_.size();
    const int code = inflate(gzip_.get(), Z_NO_FLUSH);
    if (code == Z_BUF_ERROR) return absl::DataLossError("the gzip data is cut short");
    if (code != Z_OK && code != Z_STREAM_END) return GzipError(code, gzip_->msg);
    packed_.remove_prefix(packed_.size() - gzip_->avail_in);
    between_members_ = code == Z_STREAM_END;
    const size_t size = unpacked_.size() - gzip_->avail_out;
    if (size != 0) return std::string_view(unpacked_.data(), size);
  }
}

}  // namespace launchgate
