// The GPU code that a job loaded. Its images are read when they are first needed.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "launchgate/v1/run.pb.h"
#include "launchgate/v1/workload.pb.h"
#include "lib/base/file.h"
#include "lib/module/fatbin.h"

namespace launchgate {

// A program, a library or a module's file that a job's code came from.
struct CodeFile {
  // Open only for a program or a library.
  Fd fd;
  // The file's path and the facts of its host code, without its fatbins.
  v1::Part part;
};

// One cubin or piece of PTX.
struct TracedImage {
  // Returns the kernel with this entry name, or null.
  const v1::KernelFacts* Find(std::string_view name) const;

  ImageKind kind;
  uint64_t bytes = 0;
  // Why the image could not be read, in which case `kernels` is empty.
  absl::Status error;
  // The module's facts, except for its kernels, which are in `kernels`.
  v1::ModuleFacts module;
  // Sorted by name. A PTX kernel has only its directives, `stub` and `syncs_grid`.
  std::vector<v1::KernelFacts> kernels;
};

// A fatbin, a cubin or PTX. Not thread-safe, even through its const methods.
class Code {
 public:
  // Refers to the fatbin at `offset` in a program or a library, and reads it on demand.
  Code(std::shared_ptr<const CodeFile> file, uint64_t offset);
  // Holds a copy of the code. Its size is counted in `*held_bytes` until the copy is dropped.
  Code(std::shared_ptr<const CodeFile> file, bool made_at_run_time, std::string bytes,
       uint64_t* held_bytes);
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;
  ~Code() { DropBytes(); }

  const CodeFile& file() const { return *file_; }
  bool is_in_file() const { return held_bytes_ == nullptr; }
  v1::CodeSource source() const;
  bool is_nvidia() const;

  // The format and target of each image. Empty if the bytes are not a module.
  const std::vector<ImageKind>& kinds() const { return kinds_; }
  // Returns the index of the image that the driver would load on such a GPU, if there is one.
  std::optional<size_t> Choose(int compute_capability, bool forces_jit) const;
  const TracedImage& image(size_t index) const;
  // Returns an image's unpacked size, without reading the image.
  uint64_t ImageBytes(size_t index) const;

  // Returns the whole fatbin, cubin or PTX, as it would be passed to the driver.
  absl::StatusOr<std::string> Bytes() const;
  // Reads one unread image. Returns false if there was none left.
  bool ReadNextImage() const;
  void ReadAllImages() const;
  void ReadAllAndDropBytes();

 private:
  void SetIndex(absl::StatusOr<FatbinIndex> index);
  absl::Status Read(size_t index, TracedImage* image) const;
  void DropBytes();

  const std::shared_ptr<const CodeFile> file_;
  const bool made_at_run_time_ = false;
  const uint64_t offset_ = 0;
  std::optional<std::string> bytes_;
  uint64_t* const held_bytes_ = nullptr;
  // Has no entries for a bare cubin or PTX.
  FatbinIndex index_;
  std::vector<ImageKind> kinds_;
  mutable std::vector<std::optional<TracedImage>> images_;
};

}  // namespace launchgate
