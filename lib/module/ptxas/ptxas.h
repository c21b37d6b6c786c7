#pragma once

#include <string>

#include "launchgate/worker/v1/worker.pb.h"
#include "lib/module/compiler.h"

namespace launchgate {

// Compiles as the driver would, with no driver. For single-threaded processes: see ptxas_run.h.
class Ptxas : public Compiler {
 public:
  // `task.ptxas` is empty where no program was named or found. With `prefer_built_in_ptxas`, the
  // program compiles only what the built-in compiler does not know. `target` is such as "sm_90a".
  void Configure(const worker::v1::Compile& task, std::string target);

  std::string name() const override { return "ptxas"; }
  std::string version() const override { return version_; }
  // Where no compiler knows the target, it compiles for another, and sets `stand_in_target`.
  absl::StatusOr<std::optional<v1::ModuleFacts>> Compile(const PtxSource& source,
                                                         CompilerLog* log) override;
  absl::Status CheckBinary(const std::string&, v1::ModuleFacts*) override {
    return absl::OkStatus();
  }

 private:
  using Result = absl::StatusOr<std::optional<v1::ModuleFacts>>;

  // An empty `program` is the built-in compiler.
  Result CompileWith(const std::string& program, const std::string& target, const PtxSource& source,
                     CompilerLog* log);
  Result CompileForStandIn(const std::string& program, const PtxSource& source, CompilerLog* log);

  worker::v1::Compile task_;
  std::string target_;
  // The version of the task's ptxas program, once it has been asked.
  std::string program_version_;
  // The version of the compiler that ran last.
  std::string version_;
};

}  // namespace launchgate
