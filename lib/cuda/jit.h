#pragma once

#include "lib/cuda/driver.h"
#include "lib/module/compiler.h"

namespace launchgate {

// The driver's own compiler and loader, for the first visible GPU. It makes no context, and so
// takes none of the GPU's memory whatever the module declares.
class Jit : public Compiler {
 public:
  explicit Jit(const Driver& driver) : driver_(driver) {}

  std::string name() const override { return "driver-jit"; }
  std::string version() const override { return driver_.cuda_version; }
  absl::StatusOr<std::optional<v1::ModuleFacts>> Compile(const PtxSource& source,
                                                         CompilerLog* log) override;
  absl::Status CheckBinary(const std::string& module, v1::ModuleFacts* facts) override;

 private:
  const Driver& driver_;
};

}  // namespace launchgate
