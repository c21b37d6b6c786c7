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
  using Names = std::vector<std::string>;
  using Handles = std::vector<std::pair<std::string, CUkernel>>;

  // The kernels with their function attributes; nothing where the driver refuses the module. A
  // driver that cannot list a module's kernels is asked for those of `declared`.
  absl::StatusOr<std::optional<v1::ModuleFacts>> Load(const std::string& module,
                                                      const Names& declared, size_t log_bytes,
                                                      CompilerLog* log);
  absl::Status ReadKernels(CUlibrary library, const Names& declared, v1::ModuleFacts* facts);
  absl::StatusOr<Handles> ListKernels(CUlibrary library) const;
  absl::StatusOr<Handles> LookUpKernels(CUlibrary library, const Names& names) const;

  const Driver& driver_;
};

}  // namespace launchgate
