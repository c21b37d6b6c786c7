// One entry point for each parser of the project's own. libFuzzer drives them (scripts/fuzz), and
// the unit tests replay tests/testdata/fuzz through them.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "lib/module/compiler_log.h"
#include "lib/module/cubin.h"
#include "lib/module/fatbin.h"
#include "lib/module/file_kind.h"
#include "lib/module/ptx.h"
#include "utf8_validity.h"

// Each returns whether what must hold of any input did.
namespace launchgate::fuzz {

inline bool ptx(std::string_view input) {
  const PtxDirectives directives = ReadPtxDirectives(input);
  v1::ModuleFacts module;
  for (const auto& [name, unused] : directives.entries) module.add_kernels()->set_name(name);
  MarkEffectsFromPtx(input, &module);
  const bool stub_syncs = std::ranges::any_of(module.kernels(), [](const v1::KernelFacts& kernel) {
    return kernel.syncs_grid() && kernel.stub() != v1::STUB_UNSPECIFIED;
  });
  v1::ModuleFacts listed;
  ListPtxKernels(input, &listed);
  return !stub_syncs &&
         std::ranges::all_of(listed.kernels(),
                             [](const v1::KernelFacts& kernel) {
                               return utf8_range::IsStructurallyValid(kernel.name());
                             }) &&
         utf8_range::IsStructurallyValid(directives.version) &&
         directives.entries.size() <= directives.function_count &&
         (IsPtx(input) || !ExplainNotAModule(input).fix().empty());
}

inline bool compiler_log(std::string_view input) {
  CompilerLog whole(100);
  CompilerLog in_pieces(100);
  whole.Feed(input);
  for (size_t at = 0; at < input.size(); at += 7) in_pieces.Feed(input.substr(at, 7));
  whole.Finish();
  in_pieces.Finish();
  return whole.Errors() == in_pieces.Errors() && whole.Errors().size() < 1000 &&
         utf8_range::IsStructurallyValid(whole.Errors());
}

inline bool cubin(std::string_view input) {
  const absl::StatusOr<CodeImage> read = ReadCubin(input);
  if (!read.ok()) return utf8_range::IsStructurallyValid(read.status().message());
  return std::ranges::all_of(read->facts.kernels(), [](const v1::KernelFacts& kernel) {
    return kernel.registers_per_thread() != 0 && utf8_range::IsStructurallyValid(kernel.name());
  });
}

inline bool fatbin(std::string_view input) {
  const absl::StatusOr<FatbinIndex> index = IndexFatbin(input);
  if (!index.ok()) return absl::IsDataLoss(index.status());
  for (const FatbinEntry& entry : index->entries) {
    if (UnpackImage(input, entry, 1 << 17).value_or("").size() > 1 << 17) return false;
  }
  const auto read = [&](uint64_t at, uint64_t size) -> absl::StatusOr<std::string> {
    return std::string(input.substr(at, size));
  };
  const absl::StatusOr<FatbinIndex> slice = IndexFatbin(SliceFatbin(read, *index, 90).value_or(""));
  return slice.ok() &&
         ChooseImage(slice->kinds(), 90).has_value() == ChooseImage(index->kinds(), 90).has_value();
}

}  // namespace launchgate::fuzz
