#include "lib/workload/scan/code_reader.h"

#include <map>

#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/check/compilers.h"
#include "lib/check/known_libraries.h"
#include "lib/module/embedded_data.h"
#include "lib/module/host_binary.h"
#include "lib/workload/scan/code_image_facts.h"

namespace launchgate {
namespace {

// Roughly the memory that an image's facts take, without its kernels.
constexpr uint64_t kImageFactsBytes = 512;

// Borrows `room` bytes to unpack an image of `bytes`. Fails if the image is past the scan's limits.
absl::StatusOr<BufferPool::Buffer> BorrowFor(uint64_t bytes, uint64_t room, ScanContext& context) {
  const uint64_t most = std::min<uint64_t>(context.budget.limits().image_bytes, INT32_MAX);
  if (bytes > most) {
    return absl::UnimplementedError(
        absl::StrCat("an image has ", HumanBytes(bytes), ", over the limit of ", HumanBytes(most)));
  }
  ABSL_RETURN_IF_ERROR(context.budget.Expand(bytes));
  if (BufferPool::Buffer buffer = context.buffers.Borrow(room)) return buffer;
  return context.budget.End(absl::ResourceExhaustedError("there is no memory for an image"));
}

absl::Status ReadBareImage(int fd, const BareImage& bare, ScanContext& context,
                           v1::ImageFacts* image) {
  const uint64_t size = bare.range.bytes;
  ABSL_ASSIGN_OR_RETURN(const BufferPool::Buffer buffer, BorrowFor(size, size, context));
  ABSL_RETURN_IF_ERROR(context.budget.Keep(kImageFactsBytes));
  ABSL_ASSIGN_OR_RETURN(const size_t read, ReadInto(fd, bare.range.offset, {buffer.get(), size}));
  const std::string_view bytes(buffer.get(), read);
  image->set_format(bare.format);
  ABSL_RETURN_IF_ERROR(AddImageFacts(bytes, context, image));
  const ImageKind kind = ParseTarget(bare.format, image->target());
  const auto whole = [&](int) -> absl::StatusOr<std::string> { return std::string(bytes); };
  return CompileImage({&kind, 1}, 0, whole, context, image);
}

// Reads the fatbins of one file. The reader lives until the last of its tasks has read an image.
class FatbinsReader : public std::enable_shared_from_this<FatbinsReader> {
 public:
  FatbinsReader(std::shared_ptr<Input> input, std::string name, ScanContext& context)
      : input_(std::move(input)), name_(std::move(name)), context_(context) {}

  absl::StatusOr<std::shared_ptr<PendingPart>> ReadBinary() {
    v1::Part& part = pending_->part;
    part.set_kind(v1::PART_KIND_BINARY);
    part.set_processor(ProcessorOfElf(input_->head()));
    // The ELF tables say which images to read, and come last. A stream's images are read meanwhile,
    // unless its name suggests that few are needed.
    const bool waits = !input_->is_stream() || Samples(name_);
    ABSL_RETURN_IF_ERROR(FindFatbins(
        [&](uint64_t offset, uint64_t size) { return input_->ReadAt(offset, size); },
        [&](uint64_t offset, FatbinIndex index) { return Add(offset, std::move(index), waits); }));
    ABSL_ASSIGN_OR_RETURN(HostBinary binary, ReadHostBinary(input_->fd(), ranges_));
    for (size_t i = 0; i < binary.is_loaded.size(); ++i) {
      pending_->is_loaded.push_back(binary.is_loaded[i] && !part.fatbins(i).images().empty());
      if (pending_->is_loaded[i]) pending_->fatbin_ranges.push_back(ranges_[i]);
    }
    std::erase_if(waiting_, [&](const Job& job) { return !binary.is_loaded[job.fatbin]; });
    pending_->is_program = binary.is_program;
    SetLinks(binary.links, name_, &part);
    pending_->links = std::move(binary.links.needed);
    if (Samples(part.soname())) {
      ABSL_RETURN_IF_ERROR(ReadOneImageForEachTarget());
    } else {
      for (const Job& job : waiting_) Submit(job);
    }
    for (std::string& call : binary.driver_calls) {
      ABSL_RETURN_IF_ERROR(context_.budget.Keep(sizeof(std::string) + call.size()));
      part.add_driver_calls(std::move(call));
    }
    ABSL_RETURN_IF_ERROR(SearchData(binary.data));
    return pending_;
  }

  absl::StatusOr<std::shared_ptr<PendingPart>> ReadFatbinFile() {
    pending_->part.set_kind(v1::PART_KIND_MODULE);
    ABSL_ASSIGN_OR_RETURN(const uint64_t size, input_->Size());
    const auto read = [&](uint64_t offset, uint64_t bytes) {
      return input_->ReadAt(offset, bytes);
    };
    ABSL_ASSIGN_OR_RETURN(FatbinIndex index, IndexFatbin(read, size));
    ABSL_RETURN_IF_ERROR(Add(0, std::move(index), /*waits=*/false));
    return pending_;
  }

 private:
  // One image to read.
  struct Job {
    const FatbinEntry& entry() const { return index->entries[position]; }

    size_t fatbin;
    uint64_t fatbin_offset;
    std::shared_ptr<const FatbinIndex> index;
    size_t position;
    v1::ImageFacts* image;
  };

  bool Samples(std::string_view soname) const {
    return !context_.options.all_kernels && IsNvidiaLibrary(soname);
  }

  absl::Status SearchData(std::span<const FileRange> data) {
    v1::Part& part = pending_->part;
    const CompilerKind compiler = CompilerKindOfName(part.soname());
    if (compiler != CompilerKind::kNone && compiler != CompilerKind::kXla) {
      ABSL_ASSIGN_OR_RETURN(*part.mutable_compiler_version(),
                            FindCompilerVersion(input_->fd(), data));
      return absl::OkStatus();
    }
    if (compiler == CompilerKind::kXla) {
      ABSL_ASSIGN_OR_RETURN(const std::set<int> targets, FindSpecificTargets(input_->fd(), data));
      part.set_compiler_version(ReleaseWithTargets(targets));
    }
    // The bare cubins in NVIDIA's libraries are patches for profilers and debuggers.
    if (IsNvidiaLibrary(part.soname())) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(const std::vector<BareImage> images, FindBareImages(input_->fd(), data));
    for (const BareImage& image : images) {
      v1::FatbinFacts fatbin;
      fatbin.set_bare(true);
      const absl::Status read = ReadBareImage(input_->fd(), image, context_, fatbin.add_images());
      // Data can look like the start of an image by chance, or be a template for one.
      if (absl::IsDataLoss(read) || (read.ok() && fatbin.images(0).kernel_names().empty()))
        continue;
      ABSL_RETURN_IF_ERROR(read);
      *part.add_fatbins() = std::move(fatbin);
      pending_->is_loaded.push_back(true);
      pending_->fatbin_ranges.push_back(image.range);
    }
    return absl::OkStatus();
  }

  absl::Status Add(uint64_t offset, FatbinIndex found, bool waits) {
    ABSL_RETURN_IF_ERROR(context_.budget.Keep((found.entries.size() + 1) * kImageFactsBytes));
    ranges_.push_back({offset, found.bytes});
    const auto index = std::make_shared<const FatbinIndex>(std::move(found));
    v1::FatbinFacts* fatbin = pending_->part.add_fatbins();
    for (size_t i = 0; i < index->entries.size(); ++i) {
      const FatbinEntry& entry = index->entries[i];
      const Job job{ranges_.size() - 1, offset, index, i, fatbin->add_images()};
      SetKind(entry.kind, job.image);
      job.image->set_bytes(entry.unpacked_bytes);
      job.image->mutable_module()->set_zstd_compressed(entry.compression == Compression::kZstd);
      if (entry.kind.format != v1::MODULE_FORMAT_CUBIN &&
          entry.kind.format != v1::MODULE_FORMAT_PTX) {
        continue;
      }
      if (waits) {
        waiting_.push_back(job);
      } else {
        Submit(job);
      }
    }
    return absl::OkStatus();
  }

  void Submit(const Job& job) {
    context_.pool.Submit([self = shared_from_this(), job] {
      self->pending_->Fail(self->Read(job, /*compile=*/true));
    });
  }

  absl::Status ReadOneImageForEachTarget() {
    std::map<std::tuple<int, std::string, bool>, const v1::ImageFacts*> samples;
    for (const Job& job : waiting_) {
      v1::ImageFacts& image = *job.image;
      const v1::ImageFacts*& sample =
          samples[{image.format(), image.target(), image.module().zstd_compressed()}];
      if (sample != nullptr) {
        image.set_kernels_not_read(true);
        image.mutable_module()->set_toolkit_version(sample->module().toolkit_version());
        image.mutable_module()->set_ptx_version(sample->module().ptx_version());
        continue;
      }
      ABSL_RETURN_IF_ERROR(Read(job, /*compile=*/false));
      if (!image.kernel_names().empty()) sample = &image;
    }
    return absl::OkStatus();
  }

  absl::Status Unpack(const Job& job) const {
    const FatbinEntry& entry = job.entry();
    ABSL_ASSIGN_OR_RETURN(const BufferPool::Buffer buffer,
                          BorrowFor(std::max(entry.unpacked_bytes, entry.payload_bytes),
                                    BytesToUnpack(entry), context_));
    ABSL_ASSIGN_OR_RETURN(const std::string_view bytes,
                          UnpackImage(input_->fd(), job.fatbin_offset, entry, buffer.get()));
    return AddImageFacts(bytes, context_, job.image);
  }

  absl::Status Read(const Job& job, bool compile) const {
    ABSL_RETURN_IF_ERROR(
        WithPrefix(absl::StrCat("the fatbin at byte ", job.fatbin_offset), Unpack(job)));
    context_.ReportProgress(name_, 1);
    if (!compile || context_.options.compiler == nullptr) return absl::OkStatus();
    const auto read = [&](uint64_t offset, uint64_t size) {
      return ReadAt(input_->fd(), job.fatbin_offset + offset, size);
    };
    const auto slice = [&](int capability) { return SliceFatbin(read, *job.index, capability); };
    return CompileImage(job.index->kinds(), job.position, slice, context_, job.image);
  }

  const std::shared_ptr<Input> input_;
  const std::string name_;
  ScanContext& context_;
  const std::shared_ptr<PendingPart> pending_ = std::make_shared<PendingPart>();
  std::vector<FileRange> ranges_;
  std::vector<Job> waiting_;
};

absl::StatusOr<std::shared_ptr<PendingPart>> ReadBareFile(Input& input, v1::ModuleFormat format,
                                                          ScanContext& context) {
  ABSL_ASSIGN_OR_RETURN(const uint64_t size, input.Size());
  auto pending = std::make_shared<PendingPart>();
  pending->part.set_kind(v1::PART_KIND_MODULE);
  ABSL_RETURN_IF_ERROR(ReadBareImage(input.fd(), {format, {0, size}}, context,
                                     pending->part.add_fatbins()->add_images()));
  return pending;
}

}  // namespace

void PendingPart::Fail(const absl::Status& error) {
  if (error.ok()) return;
  const MutexLock lock(mutex_);
  // Keeps the same error in every run, whichever task ends first.
  if (error_.ok() || error.message() < error_.message()) error_ = error;
}

absl::StatusOr<v1::Part> PendingPart::Finished() {
  const MutexLock lock(mutex_);
  ABSL_RETURN_IF_ERROR(error_);
  v1::Part loaded = part;
  auto& fatbins = *loaded.mutable_fatbins();
  int kept = 0;
  for (int i = 0; i < fatbins.size(); ++i) {
    if (is_loaded.empty() || is_loaded[i]) fatbins.SwapElements(kept++, i);
  }
  fatbins.DeleteSubrange(kept, fatbins.size() - kept);
  return loaded;
}

bool BearsOnGpu(const v1::Part& binary) {
  const CompilerKind compiler = CompilerKindOfName(binary.soname());
  // XLA with no kernels is a build for the CPU.
  return !binary.fatbins().empty() || !binary.driver_calls().empty() || binary.links_compiler() ||
         (compiler != CompilerKind::kNone && compiler != CompilerKind::kXla);
}

absl::StatusOr<std::shared_ptr<PendingPart>> ReadCode(const std::shared_ptr<Input>& input,
                                                      FileKind kind, const std::string& name,
                                                      ScanContext& context) {
  if (kind == FileKind::kPtx) return ReadBareFile(*input, v1::MODULE_FORMAT_PTX, context);
  if (kind == FileKind::kCubin) return ReadBareFile(*input, v1::MODULE_FORMAT_CUBIN, context);
  const auto reader = std::make_shared<FatbinsReader>(input, name, context);
  return kind == FileKind::kFatbin ? reader->ReadFatbinFile() : reader->ReadBinary();
}

}  // namespace launchgate
