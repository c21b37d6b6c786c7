#include "lib/module/analyse.h"

#include <algorithm>
#include <map>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "lib/api/errors.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/module/cannot_judge.h"
#include "lib/module/cubin.h"
#include "lib/module/demangle.h"
#include "lib/module/elf.h"
#include "lib/module/fatbin.h"
#include "lib/module/file_kind.h"
#include "lib/module/ptx.h"
#include "lib/policy/fixes.h"

namespace launchgate {
namespace {

using absl::StrCat;

// With no dot and no slash, an option can name no file outside the worker's empty folder.
absl::StatusOr<std::vector<std::string>> SplitOptions(std::string_view options) {
  if (!std::ranges::all_of(options, [](char c) {
        return absl::ascii_isalnum(c) || absl::StrContains(" -_=,+", c);
      })) {
    return CannotJudge(
        StrCat("the fatbin's compiler options could name a file: ", Printable(options, 200)));
  }
  return absl::StrSplit(options, ' ', absl::SkipEmpty());
}

class Analysis {
 public:
  Analysis(const std::string& module, const worker::v1::Compile& task, Compiler& compiler)
      : module_(module),
        task_(task),
        compiler_(compiler),
        gpu_(StrCat("sm_", task.compute_capability())) {}

  absl::StatusOr<v1::ModuleFacts> Run() {
    absl::Status status = Read();
    if (absl::IsDataLoss(status)) {
      Fail(v1::LOAD_FAULT_DAMAGED, status.message(), "copy or build the module again");
      // `compiler` is set once the bytes have been read, so then it was the driver that refused.
      facts_.mutable_failure()->set_on_any_gpu(facts_.images_size() <= 1 &&
                                               facts_.compiler().empty());
    } else if (!status.ok()) {
      return status;
    }
    for (v1::KernelFacts& kernel : *facts_.mutable_kernels()) {
      kernel.set_demangled_name(Demangle(kernel.name()));
      if (!facts_.stand_in_target().empty()) {
        kernel.clear_registers_per_thread();
        kernel.clear_spill_bytes();
      }
    }
    std::sort(
        facts_.mutable_kernels()->pointer_begin(), facts_.mutable_kernels()->pointer_end(),
        [](const v1::KernelFacts* a, const v1::KernelFacts* b) { return a->name() < b->name(); });
    return std::move(facts_);
  }

 private:
  absl::Status Read() {
    if (IsFatbin(module_)) return ReadFatbin();
    if (IsCubin(module_)) {
      facts_.set_format(v1::MODULE_FORMAT_CUBIN);
      ABSL_ASSIGN_OR_RETURN(const CodeImage cubin, ReadCubin(module_));
      ABSL_ASSIGN_OR_RETURN(const std::optional<size_t> chosen, Choose({&cubin.kind, 1}));
      return chosen.has_value() ? UseCubin(cubin) : absl::OkStatus();
    }
    const std::string_view text = UpToNul(module_);
    if (!IsPtx(text)) {
      *facts_.mutable_failure() = ExplainNotAModule(module_);
      return absl::OkStatus();
    }
    facts_.set_format(v1::MODULE_FORMAT_PTX);
    const PtxDirectives directives = ReadPtxDirectives(text);
    // Bare PTX goes to the compiler whatever its target, and the compiler refuses a wrong one.
    v1::Image* image = AddImage(directives.target);
    image->set_chosen(image->excluded_because().empty());
    return CompilePtx({module_, text, directives, {}});
  }

  absl::Status ReadFatbin() {
    facts_.set_format(v1::MODULE_FORMAT_FATBIN);
    ABSL_ASSIGN_OR_RETURN(const FatbinIndex index, IndexFatbin(module_));
    ABSL_ASSIGN_OR_RETURN(const std::optional<size_t> chosen, Choose(index.kinds()));
    if (chosen.has_value()) {
      ABSL_RETURN_IF_ERROR(ReadEntry(index.entries[*chosen]));
    }
    if (!chosen.has_value() || !facts_.has_failure()) {
      ListKernelsInOtherImages(index);
    }
    return absl::OkStatus();
  }

  absl::Status ReadEntry(const FatbinEntry& entry) {
    facts_.set_zstd_compressed(entry.compression == Compression::kZstd);
    const auto image = UnpackImage(module_, entry, task_.max_image_bytes());
    if (absl::IsResourceExhausted(image.status())) {
      return CannotJudge(
          WithLimit(absl::OutOfRangeError(
                        StrCat(image.status().message(), " (", FlagOf(v1::LIMIT_IMAGE_BYTES), ")")),
                    v1::LIMIT_IMAGE_BYTES, task_.max_image_bytes()));
    }
    ABSL_RETURN_IF_ERROR(image.status());
    if (entry.kind.format == v1::MODULE_FORMAT_CUBIN) {
      ABSL_ASSIGN_OR_RETURN(const CodeImage cubin, ReadCubin(*image));
      return UseCubin(cubin);
    }
    ABSL_ASSIGN_OR_RETURN(std::vector<std::string> options, SplitOptions(entry.compiler_options));
    const std::string_view text = UpToNul(*image);
    return CompilePtx({module_, text, ReadPtxDirectives(text), std::move(options)});
  }

  // The list only serves advice, so an image that cannot be read is skipped, and the limit on one
  // image bounds them all together.
  void ListKernelsInOtherImages(const FatbinIndex& index) {
    uint64_t bytes_left = task_.max_image_bytes();
    absl::flat_hash_set<std::string_view> chosen;
    for (const v1::KernelFacts& kernel : facts_.kernels()) chosen.insert(kernel.name());
    std::map<std::string, std::vector<std::string>> targets_by_kernel;
    for (size_t i = 0; i < index.entries.size(); ++i) {
      const FatbinEntry& entry = index.entries[i];
      const v1::Image& listed = facts_.images(static_cast<int>(i));
      if (listed.chosen() || entry.payload_bytes == 0 || entry.unpacked_bytes > bytes_left) {
        continue;
      }
      const std::string image = UnpackImage(module_, entry, bytes_left).value_or("");
      bytes_left -= entry.unpacked_bytes;
      const auto other = ReadCodeImage(image, entry.kind.format, Detail::kFigures);
      if (!other.ok()) continue;
      for (const v1::KernelFacts& kernel : other->facts.kernels()) {
        if (chosen.contains(kernel.name())) continue;
        std::vector<std::string>& targets = targets_by_kernel[kernel.name()];
        if (std::ranges::find(targets, listed.target()) == targets.end())
          targets.push_back(listed.target());
      }
    }
    for (const auto& [name, targets] : targets_by_kernel) {
      v1::KernelFacts* kernel = facts_.add_kernels_in_other_images();
      kernel->set_name(name);
      kernel->set_demangled_name(Demangle(name));
      kernel->mutable_targets()->Assign(targets.begin(), targets.end());
    }
  }

  v1::Image* AddImage(const ImageKind& kind) {
    v1::Image* image = facts_.add_images();
    image->set_format(kind.format);
    image->set_target(TargetName(kind));
    image->set_excluded_because(WhyExcluded(kind, task_.compute_capability()));
    return image;
  }

  absl::StatusOr<std::optional<size_t>> Choose(std::span<const ImageKind> kinds) {
    std::vector<std::string> reasons;
    for (const ImageKind& kind : kinds) {
      const v1::Image* image = AddImage(kind);
      const std::string_view what = kind.format == v1::MODULE_FORMAT_PTX ? " PTX" : " binary";
      std::string reason =
          StrCat("the ", image->target(), what, " is out, as ", image->excluded_because());
      if (reasons.size() < 32 && std::ranges::find(reasons, reason) == reasons.end()) {
        reasons.push_back(std::move(reason));
      }
    }
    const std::optional<size_t> chosen = ChooseImage(kinds, task_.compute_capability());
    if (chosen.has_value()) {
      facts_.mutable_images(static_cast<int>(*chosen))->set_chosen(true);
    } else if (std::ranges::any_of(kinds, [&](const ImageKind& kind) {
                 return MayRunOnTegra(kind, task_.compute_capability());
               })) {
      return CannotJudge(StrCat("there is no code for ", gpu_,
                                ", and whether a Jetson runs a desktop GPU's cubin depends on its "
                                "driver; to be sure, build for ",
                                gpu_));
    } else {
      Fail(v1::LOAD_FAULT_NO_IMAGE,
           StrCat("no image runs on ", gpu_, ": ",
                  kinds.empty() ? "the fatbin is empty" : absl::StrJoin(reasons, "; ")),
           AddCodeFor(gpu_, Targets()));
    }
    return chosen;
  }

  std::vector<std::string> Targets() const {
    std::vector<std::string> targets;
    for (const v1::Image& image : facts_.images()) targets.push_back(image.target());
    return targets;
  }

  absl::Status UseCubin(const CodeImage& cubin) {
    facts_.MergeFrom(cubin.facts);
    facts_.set_compiler("binary");
    facts_.set_compiler_version(facts_.toolkit_version());
    return compiler_.CheckBinary(module_, &facts_);
  }

  absl::Status CompilePtx(const PtxSource& source) {
    const PtxDirectives& directives = source.directives;
    facts_.set_ptx_version(directives.version);
    CompilerLog log(task_.max_log_bytes());
    ABSL_ASSIGN_OR_RETURN(const std::optional<v1::ModuleFacts> compiled,
                          compiler_.Compile(source, &log));
    facts_.set_compiler(compiler_.name());
    facts_.set_compiler_version(compiler_.version());
    if (log.shortage() == CompilerLog::Shortage::kMemory) {
      constexpr v1::Limit kLimit = v1::LIMIT_WORKER_MEMORY_BYTES;
      return WithLimit(absl::ResourceExhaustedError(StrCat("the compiler ran out of memory (",
                                                           FlagOf(kLimit), "): ", log.Errors())),
                       kLimit, task_.max_memory_bytes());
    }
    if (log.shortage() == CompilerLog::Shortage::kDisk) {
      return absl::ResourceExhaustedError(StrCat("the compiler ran out of disk: ", log.Errors()));
    }
    if (!compiled.has_value()) {
      if (log.Errors().empty()) return absl::AbortedError("the compiler failed and gave no reason");
      ExplainCompileError(directives, log);
      return absl::OkStatus();
    }
    facts_.MergeFrom(*compiled);
    facts_.clear_toolkit_version();
    // The effects come from the PTX, since the driver's compiler gives out no machine code.
    MarkEffectsFromPtx(source.text, &facts_);
    for (const std::string& option : source.options) {
      if (option == "--compile-only" || option == "-c") facts_.set_relocatable(true);
    }
    if (directives.uses_device_heap) facts_.set_uses_device_heap(true);
    if (directives.declared_global_bytes > UINT32_MAX) {
      facts_.set_global_bytes(std::max(facts_.global_bytes(), directives.declared_global_bytes));
    }
    for (v1::KernelFacts& kernel : *facts_.mutable_kernels()) {
      const CompilerLog::Function* logged = log.Find(kernel.name());
      kernel.set_spill_bytes(logged != nullptr ? logged->spill_bytes : 0);
    }
    return absl::OkStatus();
  }

  // The fault is read from the log, not the driver's code: after one PTX version that it does not
  // know, the JIT gives that error for some other faults too, for the rest of the process's life.
  void ExplainCompileError(const PtxDirectives& directives, const CompilerLog& log) {
    const std::string errors = log.Errors();
    const CompilerLog::Diagnosis cause = log.Diagnose();
    const std::string why = WhyExcluded(directives.target, task_.compute_capability());
    const std::string message = StrCat("the PTX does not compile for ", gpu_, ": ", errors);
    if (cause.newer_ptx) {
      Fail(v1::LOAD_FAULT_PTX_VERSION, message,
           "rebuild with an older toolkit, or use a newer driver");
    } else if (!why.empty()) {
      Fail(v1::LOAD_FAULT_COMPILE,
           StrCat("the PTX targets ", TargetName(directives.target), ", and ", why,
                  cause.bad_arguments ? "" : "; " + message),
           AddCodeFor(gpu_, {TargetName(directives.target)}));
    } else if (cause.unresolved_symbol.has_value()) {
      Fail(v1::LOAD_FAULT_COMPILE, message, HowToLink(*cause.unresolved_symbol));
    } else if (const auto& excess = cause.excess) {
      Fail(v1::LOAD_FAULT_COMPILE, message,
           StrCat("rebuild with ", excess->used - excess->limit, " bytes less: it has ",
                  excess->used, ", and the limit is ", excess->limit,
                  excess->shared
                      ? "; or make the shared arrays dynamic, and launch with shared_opt_in"
                      : "; global memory has no such limit"));
    } else {
      Fail(v1::LOAD_FAULT_COMPILE, message,
           cause.non_ascii ? "remove the character: the driver refuses it even in a comment"
                           : "correct the PTX, or what generates it");
    }
    facts_.mutable_failure()->set_line(log.first_error_line());
    facts_.mutable_failure()->set_on_any_gpu(
        facts_.images_size() == 1 && why.empty() &&
        (log.first_error_line() != 0 || cause.unresolved_symbol.has_value()));
  }

  void Fail(v1::LoadFault fault, std::string_view message, std::string_view fix) {
    facts_.clear_kernels();
    facts_.mutable_failure()->set_fault(fault);
    facts_.mutable_failure()->set_message(message);
    facts_.mutable_failure()->set_fix(fix);
  }

  const std::string& module_;
  const worker::v1::Compile& task_;
  Compiler& compiler_;
  const std::string gpu_;
  v1::ModuleFacts facts_;
};

}  // namespace

absl::StatusOr<v1::ModuleFacts> AnalyseModule(const std::string& module,
                                              const worker::v1::Compile& task, Compiler& compiler) {
  return Analysis(module, task, compiler).Run();
}

}  // namespace launchgate
