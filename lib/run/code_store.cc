#include "lib/run/code_store.h"

#include <sys/stat.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "lib/base/digest.h"
#include "lib/base/text.h"
#include "lib/module/host_binary.h"

namespace launchgate {
namespace {

namespace fs = std::filesystem;

// Once more bytes of code than this are held, new code is read at once and only its facts are kept.
constexpr uint64_t kMostHeldBytes = 256 << 20;

void DescribeBinary(int fd, v1::Part* part) {
  const absl::StatusOr<ElfFile> elf = ElfFile::Open(fd);
  part->set_kind(v1::PART_KIND_BINARY);
  SetLinks(elf.ok() ? elf->Links() : ElfLinks(), fs::path(part->path()).filename().native(), part);
  if (elf.ok()) part->set_processor(ProcessorOfElf(ReadAt(fd, 0, 64).value_or("")));
}

}  // namespace

std::shared_ptr<const CodeFile> CodeStore::FileOf(Fd fd, bool is_binary) {
  struct stat status{};
  fstat(fd.get(), &status);
  std::weak_ptr<const CodeFile>& known = files_[{status.st_dev, status.st_ino, status.st_ctime}];
  if (std::shared_ptr<const CodeFile> file = known.lock()) return file;
  const auto file = std::make_shared<CodeFile>();
  std::error_code unnamed;
  const std::string path = fs::read_symlink(absl::StrCat("/proc/self/fd/", fd.get()), unnamed);
  file->part.set_path(Printable(absl::StripSuffix(path, " (deleted)")));
  file->part.set_kind(v1::PART_KIND_MODULE);
  if (is_binary && fd.valid()) {
    DescribeBinary(fd.get(), &file->part);
    file->fd = std::move(fd);
  }
  known = file;
  return file;
}

std::shared_ptr<Code> CodeStore::Add(Message& load) {
  if (codes_.size() >= sweep_at_) {
    const auto expired = [](const auto& entry) { return entry.second.expired(); };
    std::erase_if(files_, expired);
    std::erase_if(codes_, expired);
    sweep_at_ = 2 * codes_.size() + 1;
  }
  const trace::Origin origin = load.record.origin;
  std::shared_ptr<const CodeFile> file = FileOf(std::move(load.fd), origin != trace::Origin::kFile);
  const bool in_file = origin == trace::Origin::kBinary;
  std::weak_ptr<Code>& known =
      codes_[{file.get(), in_file ? absl::StrCat(load.record.file_offset) : Sha256(load.tail)}];
  std::shared_ptr<Code> code = known.lock();
  if (code != nullptr) return code;
  if (in_file) {
    code = std::make_shared<Code>(std::move(file), load.record.file_offset);
  } else {
    code = std::make_shared<Code>(std::move(file), origin != trace::Origin::kBinaryData,
                                  std::move(load.tail), &held_bytes_);
    if (held_bytes_ > kMostHeldBytes) code->ReadAllAndDropBytes();
  }
  known = code;
  return code;
}

}  // namespace launchgate
