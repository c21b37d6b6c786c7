#pragma once

#include <string>

#include "absl/container/flat_hash_set.h"
#include "lib/workload/scan/content.h"
#include "lib/workload/scan/scanned_files.h"

namespace launchgate {

// Turns what a scan found into a workload's parts, once its tasks have ended.
class Collector {
 public:
  explicit Collector(ScanContext& context) : context_(context) {}

  // These two fail only if the file, or the container image, cannot be read at all.
  absl::Status AddFile(const std::string& path, const Content& content, bool linked = false);
  absl::Status AddFiles(const std::string& path, Files files);

  absl::Status AddSaved(v1::Workload saved);
  void AddUnreadable(const std::string& path, const absl::Status& error);
  void AddNote(const std::string& note);

  const v1::Workload& so_far() const { return workload_; }
  ScannedFiles Finish();

 private:
  absl::Status AddStaticLibrary(const std::string& path, const Listing& library);
  // Returns false for an entry of a Triton cache that has no code for CUDA.
  bool AddTritonEntry(const std::string& folder, const std::string& metadata, const Files& files);
  v1::Part* AddPart(const std::string& path, v1::Part part);

  ScanContext& context_;
  v1::Workload workload_;
  std::vector<std::string> paths_;
  // A file with several names is added once, under the first name.
  absl::flat_hash_set<const Content*> added_;
};

}  // namespace launchgate
