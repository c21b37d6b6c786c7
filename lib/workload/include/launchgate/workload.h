// Reads what a job is made of, from one module or a batch file to a whole image.
// launchgate/evaluate.h then judges it.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "launchgate/module.h"
#include "launchgate/scan.h"

namespace launchgate {

class BinaryFile;

// A workload's description, with the code of its parts or else with their facts.
struct Workload {
  // Both return the new part's index.
  uint32_t AddModule(Module module, std::string_view path,
                     v1::PartKind kind = v1::PART_KIND_MODULE);
  uint32_t AddBinary(std::shared_ptr<const BinaryFile> binary, std::string_view path);

  // Null for a part that is a module.
  const BinaryFile* FindBinary(uint32_t part) const;

  // Whether the description is a scan's, and no code is at hand.
  bool holds_only_facts() const { return modules.empty() && !description.parts().empty(); }

  v1::Workload description;
  // How such a workload is judged.
  v1::CheckOptions check;
  // In step with the parts. A binary's is empty, since it is read a fatbin at a time.
  std::vector<Module> modules;
  std::map<uint32_t, std::shared_ptr<const BinaryFile>> binaries;
  // For a cubin, the PTX that it was made from. It is read only to learn of spills.
  std::map<uint32_t, std::string> ptx_paths;
};

// Reads anything that can be judged, for Evaluate. It keeps the code of one module, of a Triton
// cache, and of a binary in which `launch` names a kernel or gives a shape. All else is scanned.
// `launch` gives both a grid and a block or neither. For a Triton cache it can pick kernels by
// name, give the grid in programs, and add demands.
absl::StatusOr<Workload> ReadWorkload(const std::string& path, const v1::Launch& launch = {},
                                      const ScanOptions& options = {});

// Scans the paths, and keeps only the kernels that `launch` names, if it does. The rest of it is
// asked of each of them.
absl::StatusOr<Workload> ReadFacts(const std::vector<std::string>& paths, const v1::Launch& launch,
                                   ScanOptions options = {});

// The same as ReadWorkload, for InspectWorkload. `launch` has at most a kernel and a driver.
absl::StatusOr<Workload> ReadToInspect(const std::string& path, const v1::Launch& launch = {},
                                       ScanOptions options = {});

// Reads one module, executable or library, for PlanWorkload. Any field of `launch` may be left out.
absl::StatusOr<Workload> ReadCodeFile(const std::string& path, const v1::Launch& launch = {});

// Reads one JSON launch a line. "-" is standard input. A line's keys override `defaults`.
absl::StatusOr<Workload> ReadBatchFile(const std::string& path, const v1::Launch& defaults = {});

}  // namespace launchgate
