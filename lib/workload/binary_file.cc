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

absl::StatusOr<BinaryFile> BinaryFile::Open(const std::string& path) {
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
  if (binary.fatbins_.empty()) {
    return absl::InvalidArgumentError(
        path +
        " is host code with no fatbin; its kernels, if any, are in a library that it loads or are "
        "compiled at run time");
  }
  return binary;
}

absl::StatusOr<Module> BinaryFile::Slice(size_t fatbin, int compute_capability) const {
  const Fatbin& whole = fatbins_[fatbin];
  ABSL_ASSIGN_OR_RETURN(std::string slice, SliceFatbin(ReaderFrom(fd_, whole.offset), whole.index,
                                                       compute_capability));
  return Module(std::move(slice));
}

absl::StatusOr<Module> BinaryFile::Whole(size_t fatbin) const {
  const Fatbin& whole = fatbins_[fatbin];
  ABSL_ASSIGN_OR_RETURN(std::string bytes, ReadAt(fd_.get(), whole.offset, whole.index.bytes));
  return Module(std::move(bytes));
}

}  // namespace launchgate
