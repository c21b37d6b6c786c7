#include "lib/workload/binary_file.h"

#include "lib/base/status.h"
#include "lib/module/host_binary.h"

namespace launchgate {
namespace {

auto ReaderFrom(const Fd& fd, uint64_t start) {
  return [&fd, start](uint64_t offset, uint64_t size) {
    return ReadAt(fd.get(), start + offset, size);
  };
}

}  // namespace

absl::StatusOr<BinaryFile> BinaryFile::Open(const std::string& path, size_t expected_fatbins) {
  ABSL_ASSIGN_OR_RETURN(Fd fd, OpenToRead(path));
  std::vector<Fatbin> found;
  std::vector<FileRange> ranges;
  const auto add = [&](uint64_t offset, FatbinIndex index) {
    ranges.push_back({offset, index.bytes});
    found.push_back({offset, std::move(index)});
    return absl::OkStatus();
  };
  ABSL_RETURN_IF_ERROR(WithPrefix(path, FindFatbins(ReaderFrom(fd, 0), add)));
  const absl::StatusOr<HostBinary> host = ReadHostBinary(fd.get(), ranges);
  ABSL_RETURN_IF_ERROR(WithPrefix(path, host.status()));
  BinaryFile binary(std::move(fd));
  for (size_t i = 0; i < found.size(); ++i) {
    if (host->is_loaded[i] && !found[i].index.entries.empty()) {
      binary.fatbins_.push_back(std::move(found[i]));
    }
  }
  if (binary.fatbins_.size() == expected_fatbins) return binary;
  return absl::AbortedError(path + " changed while it was read");
}

absl::StatusOr<std::string> BinaryFile::Slice(size_t fatbin, int compute_capability) const {
  const Fatbin& whole = fatbins_[fatbin];
  return SliceFatbin(ReaderFrom(fd_, whole.offset), whole.index, compute_capability);
}

}  // namespace launchgate
