#include "lib/run/code.h"

#include <algorithm>

#include "lib/base/status.h"
#include "lib/check/known_libraries.h"
#include "lib/module/code_image.h"
#include "lib/module/elf.h"
#include "lib/module/ptx.h"

namespace launchgate {
namespace {

constexpr uint64_t kLargestImageBytes = uint64_t{1} << 30;

absl::Status FillIn(std::string_view bytes, TracedImage* image) {
  ABSL_ASSIGN_OR_RETURN(CodeImage read,
                        ReadCodeImage(bytes, image->kind.format, Detail::kPtxDirectives));
  if (image->kind.sm == 0) image->kind = read.kind;
  google::protobuf::RepeatedPtrField<v1::KernelFacts> kernels;
  kernels.Swap(read.facts.mutable_kernels());
  image->kernels.assign(std::move_iterator(kernels.begin()), std::move_iterator(kernels.end()));
  std::ranges::sort(image->kernels, std::less(), &v1::KernelFacts::name);
  image->module.MergeFrom(read.facts);
  return absl::OkStatus();
}

}  // namespace

const v1::KernelFacts* TracedImage::Find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(kernels, name, std::less(), &v1::KernelFacts::name);
  return found != kernels.end() && found->name() == name ? &*found : nullptr;
}

Code::Code(std::shared_ptr<const CodeFile> file, uint64_t offset)
    : file_(std::move(file)), offset_(offset) {
  const auto read = [this](uint64_t at, uint64_t size) {
    return ReadAt(file_->fd.get(), offset_ + at, size);
  };
  SetIndex(IndexFatbin(read, kLargestImageBytes));
}

Code::Code(std::shared_ptr<const CodeFile> file, bool made_at_run_time, std::string bytes,
           uint64_t* held_bytes)
    : file_(std::move(file)),
      made_at_run_time_(made_at_run_time),
      bytes_(std::move(bytes)),
      held_bytes_(held_bytes) {
  *held_bytes_ += bytes_->size();
  if (IsFatbin(*bytes_)) {
    SetIndex(IndexFatbin(*bytes_));
  } else if (IsCubin(*bytes_)) {
    // A bare cubin's target is known only once the cubin has been read.
    kinds_ = {{v1::MODULE_FORMAT_CUBIN}};
    images_.resize(1);
    kinds_[0] = image(0).kind;
  } else if (const std::string_view text = UpToNul(*bytes_); IsPtx(text)) {
    kinds_ = {ReadPtxHeader(text).target};
    images_.resize(1);
  }
}

void Code::SetIndex(absl::StatusOr<FatbinIndex> index) {
  if (!index.ok()) return;
  index_ = *std::move(index);
  kinds_ = index_.kinds();
  images_.resize(kinds_.size());
}

v1::CodeSource Code::source() const {
  v1::CodeSource source;
  source.set_path(file_->part.path());
  source.set_made_at_run_time(made_at_run_time_);
  source.set_is_module_file(file_->part.kind() == v1::PART_KIND_MODULE);
  source.set_nvidia(is_nvidia());
  return source;
}

bool Code::is_nvidia() const { return IsNvidiaLibrary(file_->part.soname()); }

std::optional<size_t> Code::Choose(int compute_capability, bool forces_jit) const {
  if (!forces_jit || index_.entries.empty()) return ChooseImage(kinds_, compute_capability);
  std::vector<ImageKind> only_ptx = kinds_;
  for (ImageKind& kind : only_ptx) {
    if (kind.format != v1::MODULE_FORMAT_PTX) kind.format = v1::MODULE_FORMAT_UNSPECIFIED;
  }
  return ChooseImage(only_ptx, compute_capability);
}

uint64_t Code::ImageBytes(size_t index) const {
  if (!index_.entries.empty()) return index_.entries[index].unpacked_bytes;
  return bytes_.has_value() ? bytes_->size() : images_[index]->bytes;
}

const TracedImage& Code::image(size_t index) const {
  std::optional<TracedImage>& image = images_[index];
  if (!image.has_value()) {
    image = {kinds_[index], ImageBytes(index)};
    image->error = Read(index, &*image);
  }
  return *image;
}

bool Code::ReadNextImage() const {
  const auto next = std::ranges::find(images_, false, &std::optional<TracedImage>::has_value);
  if (next == images_.end()) return false;
  image(next - images_.begin());
  return true;
}

absl::Status Code::Read(size_t index, TracedImage* image) const {
  if (index_.entries.empty()) return FillIn(*bytes_, image);
  const FatbinEntry& entry = index_.entries[index];
  image->module.set_zstd_compressed(entry.compression == Compression::kZstd);
  if (!is_in_file()) {
    ABSL_ASSIGN_OR_RETURN(const std::string bytes, UnpackImage(*bytes_, entry, kLargestImageBytes));
    return FillIn(bytes, image);
  }
  if (entry.unpacked_bytes > kLargestImageBytes) return absl::OutOfRangeError("it is over 1 GiB");
  const auto buffer = std::make_unique_for_overwrite<char[]>(BytesToUnpack(entry));
  ABSL_ASSIGN_OR_RETURN(const std::string_view bytes,
                        UnpackImage(file_->fd.get(), offset_, entry, buffer.get()));
  return FillIn(bytes, image);
}

absl::StatusOr<std::string> Code::Bytes() const {
  if (is_in_file()) return ReadAt(file_->fd.get(), offset_, index_.bytes);
  if (bytes_.has_value()) return *bytes_;
  return absl::ResourceExhaustedError("the job has loaded too much code to keep this module's");
}

void Code::ReadAllImages() const {
  for (size_t i = 0; i < kinds_.size(); ++i) image(i);
}

void Code::ReadAllAndDropBytes() {
  ReadAllImages();
  DropBytes();
}

void Code::DropBytes() {
  if (bytes_.has_value()) *held_bytes_ -= bytes_->size();
  bytes_.reset();
}

}  // namespace launchgate
