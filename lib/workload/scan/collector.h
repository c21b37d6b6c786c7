#pragma once

#include <optional>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "lib/workload/image/container_image.h"
#include "lib/workload/scan/content.h"
#include "lib/workload/scan/empty_cuda_builds.h"
#include "lib/workload/scan/scanned_files.h"

namespace launchgate {

// Turns what a scan found into a workload's parts, once its tasks have ended.
class Collector {
 public:
  explicit Collector(ScanContext& context) : context_(context) {}

  // These two fail only if the file, or the container image, cannot be read at all.
  absl::Status AddFile(const std::string& path, const Content& content, bool linked = false);
  // `folder_name` is that of a folder on disk, whose files may list metadata under "../".
  absl::Status AddFiles(const std::string& path, Files files, const std::string& folder_name = "");

  // `location` is the path of what holds the image.
  absl::Status AddImage(const std::string& location, ContainerImage image);
  absl::Status AddSaved(v1::Workload saved);
  void AddUnreadable(const std::string& path, const absl::Status& error);
  void AddNote(const std::string& note);
  // These two are for when every file has been added. The second returns the notes that it adds.
  void NoteUnknownArchives();
  std::vector<std::string> NoteEmptyCudaBuilds();

  // Whether a file outside container images was passed over as an archive of no known format.
  bool skipped_an_archive() const { return skipped_an_archive_; }
  const v1::Workload& so_far() const { return workload_; }
  ScannedFiles Finish();

 private:
  absl::Status AddStaticLibrary(const std::string& path, const Listing& library);
  // Gives the parts from `first_part` on, which are all of one file, to that file's package.
  void SetOwner(const v1::Package& owner, const Content& content, int first_part);
  // Returns false for an entry of a Triton cache that has no code for CUDA.
  bool AddTritonEntry(const std::string& folder, const std::string& metadata, const Files& files);
  v1::Part* AddPart(const std::string& path, v1::Part part);

  ScanContext& context_;
  v1::Workload workload_;
  std::vector<std::string> paths_;
  std::vector<std::string> unknown_archives_;
  bool skipped_an_archive_ = false;
  EmptyCudaBuilds empty_cuda_builds_;
  // The container image whose files are being added.
  std::optional<int> image_;
  // A file with several names is added once, under the first name.
  absl::flat_hash_set<const Content*> added_;
};

}  // namespace launchgate
