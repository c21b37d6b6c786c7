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
  // Only of a program or a library.
  Fd fd;
  // With its path and the facts of its host code, and no fatbins.
  v1::Part part;
};

// One cubin or piece of PTX.
struct CodeImage {
  // Null if there is none of this entry name.
  const v1::KernelFacts* Find(std::string_view name) const;

  ImageKind kind;
  uint64_t bytes = 0;
  // Why it could not be read. It then has no kernels.
  absl::Status error;
  // Without the kernels.
  v1::ModuleFacts module;
  // In the order of their names. Those of PTX have only their directives and effects.
  std::vector<v1::KernelFacts> kernels;
};

// A fatbin, a cubin or PTX. For one thread at a time.
class Code {
 public:
  // A fatbin that lies in a program or a library.
  Code(std::shared_ptr<const CodeFile> file, uint64_t offset);
  // Any other. It keeps `*held_bytes` up to date while it holds the bytes.
  Code(std::shared_ptr<const CodeFile> file, bool made_at_run_time, std::string bytes,
       uint64_t* held_bytes);
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;
  ~Code() { DropBytes(); }

  const CodeFile& file() const { return *file_; }
  bool is_in_file() const { return held_bytes_ == nullptr; }
  v1::CodeSource source() const;
  bool is_nvidia() const;

  // Empty for bytes that are no module.
  const std::vector<ImageKind>& kinds() const { return kinds_; }
  // The image that a GPU's driver takes.
  std::optional<size_t> Choose(int compute_capability, bool forces_jit) const;
  const CodeImage& image(size_t index) const;
  // The same image's size, for which it is not read.
  uint64_t ImageBytes(size_t index) const;

  // What a load of it is given.
  absl::StatusOr<std::string> Bytes() const;
  // Returns false if every image has been read.
  bool ReadNextImage() const;
  void ReadAllImages() const;
  void ReadAllAndDropBytes();

 private:
  void SetIndex(absl::StatusOr<FatbinIndex> index);
  absl::Status Read(size_t index, CodeImage* image) const;
  void DropBytes();

  const std::shared_ptr<const CodeFile> file_;
  const bool made_at_run_time_ = false;
  const uint64_t offset_ = 0;
  std::optional<std::string> bytes_;
  uint64_t* const held_bytes_ = nullptr;
  // It has no entries for a bare image.
  FatbinIndex index_;
  std::vector<ImageKind> kinds_;
  mutable std::vector<std::optional<CodeImage>> images_;
};

}  // namespace launchgate
