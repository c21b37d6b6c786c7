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

// A workload's description, which has the facts of what was scanned, and the code of any part that
// is to be compiled or launched.
struct Workload {
  // Both return the new part's index.
  uint32_t AddModule(Module module, std::string_view path,
                     v1::PartKind kind = v1::PART_KIND_MODULE);
  uint32_t AddBinary(std::shared_ptr<const BinaryFile> binary, std::string_view path);

  // Null unless the part is a binary whose code is at hand.
  const BinaryFile* FindBinary(uint32_t part) const;

  // Whether Evaluate judges the workload only as a whole, and gives no verdict on each launch.
  bool holds_only_facts() const {
    return (modules.empty() || code_only_adds_facts) && !description.parts().empty();
  }

  v1::Workload description;
  // How the facts are judged.
  v1::CheckOptions check;
  // Empty, or in step with the parts. A binary, or a part with no code at hand, has no bytes here.
  std::vector<Module> modules;
  std::map<uint32_t, std::shared_ptr<const BinaryFile>> binaries;
  // By part, the PTX that a cubin was made from. The PTX is compiled only to learn of spills.
  std::map<uint32_t, std::string> ptx_paths;
  // The code is at hand only for AddCompilerFacts.
  bool code_only_adds_facts = false;
};

// Reads anything that can be judged, for Evaluate. Each launch also gets a verdict of its own if
// the path is a module, a Triton cache, or a binary in which `launch` names one kernel.
// `launch` gives both a grid and a block or neither. For a Triton cache, `launch` can pick kernels
// by name, give the grid in programs, and add demands.
absl::StatusOr<Workload> ReadWorkload(const std::string& path, const v1::Launch& launch = {},
                                      const ScanOptions& options = {});

// Scans the paths, for a verdict on the whole. If `launch` names kernels, only those are kept. The
// other fields of `launch` are demands on each kernel.
absl::StatusOr<Workload> ReadFacts(const std::vector<std::string>& paths, const v1::Launch& launch,
                                   ScanOptions options = {});

// What to scan for a job that is named by its program. A name that is no file is looked for on
// PATH. Python, or a script, stands for the venv or conda environment that it runs in. A script in
// none is an error, and anything else comes back as it is.
absl::StatusOr<std::string> PathOfProgram(const std::string& name);

// Whether the options ignore or require parts, or are strict.
bool ChoosesParts(const v1::CheckOptions& options);

// As ReadWorkload, for InspectWorkload. `launch` has at most a kernel and a driver.
absl::StatusOr<Workload> ReadToInspect(const std::string& path, const v1::Launch& launch = {},
                                       ScanOptions options = {});

// Reads one module, executable or library, for PlanWorkload. Any field of `launch` may be left out.
absl::StatusOr<Workload> ReadCodeFile(const std::string& path, const v1::Launch& launch = {});

// Reads one JSON launch a line. "-" is standard input. A line's keys override `defaults`.
absl::StatusOr<Workload> ReadBatchFile(const std::string& path, const v1::Launch& defaults = {});

}  // namespace launchgate
