#include "lib/module/cubin.h"

#include <elf.h>

#include <algorithm>
#include <array>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "lib/base/architectures.h"
#include "lib/base/arithmetic.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/module/bytes.h"
#include "lib/module/cannot_judge.h"
#include "lib/module/elf.h"
#include "lib/module/machine_code.h"
#include "lib/policy/shape.h"

namespace launchgate {
namespace {

// Attributes of .nv.info and .nv.info.KERNEL.
enum Attribute : uint8_t {
  kMaxThreads = 0x05,
  kParameterBank = 0x0a,
  kExterns = 0x0f,
  kRequiredThreads = 0x10,
  kFrameBytes = 0x11,
  kStackBytes = 0x12,
  kRegisters = 0x2f,
  kToolkitVersion = 0x37,
  kRequiredCluster = 0x3d,
  kExplicitCluster = 0x3e,
  kMaxClusterRank = 0x3f,
  kSystemCalls = 0x46,
  kBarriers = 0x4c,
  kTensorMemory = 0x51,
  kTensorMemoryOfPair = 0x52,
  kAnnotations = 0x55,
  kBlocksAreClusters = 0x5b,
};
// An attribute of .nv.compat.
constexpr uint8_t kArchitectureSpecific = 0x09;
constexpr uint8_t kEntrySymbol = 0x10;
// Section types with no data in the file. Relocatable code uses the others for SHT_NOBITS.
constexpr std::array<uint32_t, 5> kTypesWithNoData = {SHT_NOBITS, 0x70000007, 0x70000009,
                                                      0x7000000a, 0x70000015};
// From sm_90 on, a kernel's shared section starts with the bytes that the driver reserves.
constexpr uint64_t kReservedSharedBytes = 1024;
// A cubin's marks of spill stores add up to the figure in ptxas's log. CUDA 12.4 leaves none.
constexpr int kFirstCudaToMarkSpills = 126;

absl::Status DamagedCubin(std::string_view what) {
  return absl::DataLossError(absl::StrCat("the cubin is damaged: ", what));
}

Dim3 ShapeAt(std::string_view value) {
  return {NumberAt<uint32_t>(value, 0), NumberAt<uint32_t>(value, 4), NumberAt<uint32_t>(value, 8)};
}

// Annotations are pairs of a kind and an instruction's offset.
uint64_t SpillStoreBytes(std::string_view annotations, std::string_view text) {
  constexpr uint32_t kSpillOrRefill = 1;
  uint64_t bytes = 0;
  for (size_t at = 0; at + 8 <= annotations.size(); at += 8) {
    if (NumberAt<uint32_t>(annotations, at) != kSpillOrRefill) continue;
    bytes += LocalStoreBytes(text, NumberAt<uint32_t>(annotations, at + 4));
  }
  return bytes;
}

bool DriverProvides(std::string_view function) {
  return NeedsDeviceHeap(function) || function == "vprintf" || function == "__assertfail" ||
         function.starts_with("__cuda_") || function.starts_with("__U") ||
         function.starts_with("cnp");
}

class CubinReader {
 public:
  CubinReader(std::string_view bytes, const ElfFile& elf, std::vector<ElfSymbol> symbols,
              bool find_grid_syncs)
      : bytes_(bytes),
        sections_(elf.sections()),
        symbols_(std::move(symbols)),
        find_grid_syncs_(find_grid_syncs) {}

  absl::StatusOr<CodeImage> Read() {
    ABSL_RETURN_IF_ERROR(IndexSections());
    ABSL_RETURN_IF_ERROR(ReadTarget());
    ABSL_RETURN_IF_ERROR(ReadKernels());
    ReadGlobals();
    return std::move(cubin_);
  }

 private:
  // Bounds the work on a crafted file, whose entries can all point at the same bytes. Reading a
  // real cubin touches at most a few times its size.
  absl::Status CountBytesRead(uint64_t bytes) {
    bytes_read_ += bytes;
    return bytes_read_ <= 8 * bytes_.size() ? absl::OkStatus() : DamagedCubin("its tables overlap");
  }

  absl::Status IndexSections() {
    for (const ElfSection& section : sections_) {
      if (std::ranges::find(kTypesWithNoData, section.type) == kTypesWithNoData.end() &&
          SaturatingSum(section.range.offset, section.range.bytes) > bytes_.size()) {
        return DamagedCubin(absl::StrCat("section ", Printable(section.name, 80), " is cut short"));
      }
      ABSL_RETURN_IF_ERROR(CountBytesRead(section.name.size()));
      by_name_.emplace(section.name, &section);
    }
    return absl::OkStatus();
  }

  const ElfSection& Section(std::string_view prefix, std::string_view kernel = "") const {
    static constexpr ElfSection kMissing;
    const auto found = by_name_.find(absl::StrCat(prefix, kernel));
    return found != by_name_.end() ? *found->second : kMissing;
  }

  std::string_view Contents(const ElfSection& section) const {
    return bytes_.substr(std::min<uint64_t>(section.range.offset, bytes_.size()),
                         section.range.bytes);
  }

  // A record is a form, an attribute and 16 bits: its value or, in form 4, the value's length.
  absl::Status Visit(const ElfSection& section,
                     absl::FunctionRef<void(uint8_t, std::string_view)> visit) {
    std::string_view records = Contents(section);
    ABSL_RETURN_IF_ERROR(CountBytesRead(records.size()));
    while (!records.empty()) {
      const bool sized = records[0] == 4;
      const size_t length = 4 + (sized ? NumberAt<uint16_t>(records, 2) : 0);
      if (length > records.size()) return DamagedCubin("an attribute runs past its section");
      visit(records[1], sized ? records.substr(4, length - 4) : records.substr(2, 2));
      records.remove_prefix(length);
    }
    return absl::OkStatus();
  }

  absl::Status ReadTarget() {
    const auto flags = NumberAt<uint32_t>(bytes_, offsetof(Elf64_Ehdr, e_flags));
    old_layout_ = NumberAt<uint8_t>(bytes_, EI_ABIVERSION) <= 7;
    cubin_.facts.set_relocatable(NumberAt<uint16_t>(bytes_, offsetof(Elf64_Ehdr, e_type)) ==
                                 ET_REL);
    ImageKind& kind = cubin_.kind;
    kind.format = v1::MODULE_FORMAT_CUBIN;
    kind.sm = static_cast<int>((old_layout_ ? flags : flags >> 8) & 0xff);
    // CUDA 12 marks an `a` target in the flags, and CUDA 13 in .nv.compat.
    if ((flags & (old_layout_ ? 0x800 : 0x8)) != 0) kind.suffix = 'a';
    return Visit(Section(".nv.compat"), [&](uint8_t attribute, std::string_view value) {
      if (attribute == kArchitectureSpecific && NumberAt<uint8_t>(value, 0) != 0) kind.suffix = 'a';
    });
  }

  absl::Status ReadKernels() {
    absl::flat_hash_map<uint32_t, v1::KernelFacts*> by_symbol;
    for (uint32_t i = 0; i < symbols_.size(); ++i) {
      const ElfSymbol& symbol = symbols_[i];
      if (symbol.type != STT_FUNC) continue;
      if (symbol.section == SHN_UNDEF) {
        if (NeedsDeviceHeap(symbol.name)) cubin_.facts.set_uses_device_heap(true);
      } else if ((symbol.other & kEntrySymbol) != 0) {
        ABSL_RETURN_IF_ERROR(CountBytesRead(symbol.name.size()));
        ABSL_RETURN_IF_ERROR(ReadKernel(symbol.name, by_symbol[i] = cubin_.facts.add_kernels()));
      }
    }
    ABSL_RETURN_IF_ERROR(Visit(Section(".nv.info"), [&](uint8_t attribute, std::string_view value) {
      const auto found = by_symbol.find(NumberAt<uint32_t>(value, 0));
      if (found == by_symbol.end()) return;
      v1::KernelFacts& kernel = *found->second;
      const auto figure = NumberAt<uint32_t>(value, 4);
      if (attribute == kRegisters) kernel.set_registers_per_thread(figure);
      // All ones is the stack of recursive code, which has no bound.
      if (attribute == kStackBytes && figure == UINT32_MAX) {
        kernel.set_unbounded_stack(true);
      } else if (attribute == kFrameBytes || attribute == kStackBytes) {
        kernel.set_local_bytes_per_thread(
            std::max<uint64_t>(kernel.local_bytes_per_thread(), figure));
      }
    }));
    for (v1::KernelFacts& kernel : *cubin_.facts.mutable_kernels()) {
      // For an unbounded stack the driver goes by the context's stack size, not the frame's.
      if (kernel.unbounded_stack()) {
        kernel.clear_local_bytes_per_thread();
      } else if (kernel.local_bytes_per_thread() == 0 && !kernel.has_spill_bytes()) {
        kernel.set_spill_bytes(0);
      }
      if (kernel.registers_per_thread() == 0) {
        return DamagedCubin(absl::StrCat(Printable(kernel.name(), 80), " has no register count"));
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadKernel(std::string_view name, v1::KernelFacts* kernel) {
    kernel->set_name(Printable(name));
    const ElfSection& text = Section(".text.", name);
    if (text.name.empty()) return DamagedCubin(absl::StrCat(Printable(name, 80), " has no code"));
    // Older toolkits keep registers and barriers only in the header of the code's section.
    kernel->set_registers_per_thread(text.info >> 24);
    if (old_layout_) kernel->set_barriers(text.flags >> 20 & 0x7f);
    uint64_t shared = Section(".nv.shared.", name).range.bytes;
    if (cubin_.kind.sm >= 90 && !cubin_.facts.relocatable())
      shared -= std::min(shared, kReservedSharedBytes);
    kernel->set_static_shared_bytes(std::min<uint64_t>(shared, UINT32_MAX));
    const ElfSection& info = Section(".nv.info.", name);
    uint64_t spill_bytes = 0;
    ABSL_RETURN_IF_ERROR(Visit(info, [&](uint8_t attribute, std::string_view value) {
      if (attribute == kAnnotations) spill_bytes += SpillStoreBytes(value, Contents(text));
      ReadAttribute(attribute, value, kernel);
    }));
    if (ParseVersion(cubin_.facts.toolkit_version()) >= kFirstCudaToMarkSpills &&
        cubin_.kind.sm >= 70 && !ArchitectureOf(cubin_.kind.sm).preliminary) {
      kernel->set_spill_bytes(spill_bytes);
    }
    // Only code that is short enough to be a stub, or has the barrier of a grid sync, is decoded.
    constexpr uint64_t kLongestStubBytes = 4096;
    if (text.range.bytes > kLongestStubBytes && (kernel->barriers() == 0 || !find_grid_syncs_)) {
      return absl::OkStatus();
    }
    return ReadCode(text, info, kernel);
  }

  absl::Status ReadCode(const ElfSection& text, const ElfSection& info, v1::KernelFacts* kernel) {
    MachineCode code{Contents(text), cubin_.kind.sm};
    ABSL_RETURN_IF_ERROR(CountBytesRead(code.text.size()));
    Effects effects = 0;
    bool has_parameters = false;
    ABSL_RETURN_IF_ERROR(Visit(info, [&](uint8_t attribute, std::string_view value) {
      if (attribute == kParameterBank) {
        code.parameter_offset = NumberAt<uint16_t>(value, 4);
        has_parameters = NumberAt<uint16_t>(value, 6) != 0;
      } else if (attribute == kSystemCalls) {
        code.system_calls = value.size() / 4;
      } else if (attribute == kExterns) {
        for (const ElfSymbol* symbol : SymbolsAt(value)) effects |= EffectsOfExtern(symbol->name);
      }
    }));
    SetEffects(effects | ReadEffects(code), has_parameters, kernel);
    return absl::OkStatus();
  }

  // The symbols that a list of indices names.
  std::vector<const ElfSymbol*> SymbolsAt(std::string_view indices) const {
    std::vector<const ElfSymbol*> symbols;
    for (size_t at = 0; at < indices.size(); at += 4) {
      const auto index = NumberAt<uint32_t>(indices, at);
      if (index < symbols_.size()) symbols.push_back(&symbols_[index]);
    }
    return symbols;
  }

  void ReadAttribute(uint8_t attribute, std::string_view value, v1::KernelFacts* kernel) {
    switch (attribute) {
      case kMaxThreads:
        return kernel->set_launch_bound_threads(
            std::min<uint64_t>(Volume(ShapeAt(value)), UINT32_MAX));
      case kRequiredThreads:
        return SetShape(ShapeAt(value), kernel->mutable_required_block());
      case kRequiredCluster:
        return SetShape(ShapeAt(value), kernel->mutable_required_cluster());
      case kExplicitCluster:
        return kernel->set_explicit_cluster(true);
      case kMaxClusterRank:
        return kernel->set_max_cluster_rank(NumberAt<uint32_t>(value, 0));
      case kBlocksAreClusters:
        return kernel->set_blocks_are_clusters(true);
      case kBarriers:
        return kernel->set_barriers(NumberAt<uint8_t>(value, 0));
      case kTensorMemory:
      case kTensorMemoryOfPair:
        return kernel->set_uses_tensor_memory(true);
      case kToolkitVersion:
        return cubin_.facts.set_toolkit_version(VersionText(NumberAt<uint16_t>(value, 0)));
      case kExterns:
        for (const ElfSymbol* symbol : SymbolsAt(value)) {
          if (Unresolved(*symbol)) kernel->set_unresolved_symbol(Printable(symbol->name, 200));
        }
        return;
      default:
        return;
    }
  }

  bool Unresolved(const ElfSymbol& symbol) const {
    return cubin_.facts.relocatable() && symbol.section == SHN_UNDEF &&
           symbol.binding == STB_GLOBAL && !DriverProvides(symbol.name);
  }

  void ReadGlobals() {
    const auto holds_globals = [](const ElfSection& section) {
      return section.name == ".nv.global" || section.name == ".nv.global.init";
    };
    uint64_t in_sections = 0;
    for (const ElfSection& section : sections_) {
      if (holds_globals(section)) in_sections = SaturatingSum(in_sections, section.range.bytes);
    }
    // ptxas cuts a section's size to 32 bits, but not a symbol's.
    uint64_t in_symbols = 0;
    for (const ElfSymbol& symbol : symbols_) {
      if (symbol.type != STT_SECTION && symbol.section < sections_.size() &&
          holds_globals(sections_[symbol.section])) {
        in_symbols = SaturatingSum(in_symbols, symbol.bytes);
      }
    }
    cubin_.facts.set_global_bytes(std::max(in_sections, in_symbols));
  }

  std::string_view bytes_;
  const std::vector<ElfSection>& sections_;
  const std::vector<ElfSymbol> symbols_;
  const bool find_grid_syncs_;
  absl::flat_hash_map<std::string_view, const ElfSection*> by_name_;
  bool old_layout_ = false;
  uint64_t bytes_read_ = 0;
  CodeImage cubin_;
};

}  // namespace

bool NeedsDeviceHeap(std::string_view function) {
  return function == "malloc" || function == "free" || function == "__nv_aligned_device_malloc" ||
         function.starts_with("cudaLaunchDevice") || function.starts_with("__cudaCDP") ||
         function.starts_with("__cuda_syscall_cnp");
}

absl::StatusOr<CodeImage> ReadCubin(std::string_view bytes, bool find_grid_syncs) {
  if (!IsCubin(bytes) || bytes.size() < sizeof(Elf64_Ehdr) || bytes[EI_CLASS] != ELFCLASS64 ||
      bytes[EI_DATA] != ELFDATA2LSB) {
    return DamagedCubin("it has no 64-bit CUDA ELF header");
  }
  if (const int layout = NumberAt<uint8_t>(bytes, EI_ABIVERSION); layout > 8) {
    return CannotJudge(
        absl::StrCat("the cubin has ELF ABI version ", layout, ", and only 7 and 8 are known"));
  }
  const auto programs_end =
      SaturatingSum(NumberAt<uint64_t>(bytes, offsetof(Elf64_Ehdr, e_phoff)),
                    NumberAt<uint16_t>(bytes, offsetof(Elf64_Ehdr, e_phnum)) * sizeof(Elf64_Phdr));
  if (programs_end > bytes.size()) return DamagedCubin("it is cut short");
  ABSL_ASSIGN_OR_RETURN(const ElfFile elf, ElfFile::Open(bytes));
  ABSL_ASSIGN_OR_RETURN(std::vector<ElfSymbol> symbols, elf.Symbols());
  return CubinReader(bytes, elf, std::move(symbols), find_grid_syncs).Read();
}

}  // namespace launchgate
