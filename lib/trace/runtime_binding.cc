#include "lib/trace/runtime_binding.h"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <cstring>
#include <span>

#include "lib/trace/symbols.h"

namespace launchgate::trace {
namespace {

// Each binary with kernels calls this function as it loads, so it is bound before any launch.
constexpr char kRegister[] = "__cudaRegisterFatBinary";

const link_map* FileOf(const void* address) {
  Dl_info info{};
  link_map* file = nullptr;
  return dladdr1(address, &info, reinterpret_cast<void**>(&file), RTLD_DL_LINKMAP) != 0 ? file
                                                                                        : nullptr;
}

// NOLINTBEGIN(performance-no-int-to-ptr): the loader's tables hold addresses as numbers.
// Returns the address that the loader bound `symbol` to in `file`; null if the file has no entry.
const void* BoundTo(const link_map& file, const char* symbol) {
  std::array<uintptr_t, DT_JMPREL + 1> tags{};
  for (const Elf64_Dyn* entry = file.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (static_cast<size_t>(entry->d_tag) < tags.size()) tags[entry->d_tag] = entry->d_un.d_ptr;
  }
  // The loader makes the tables' addresses absolute, unless the dynamic section is read-only.
  const auto table = [&](int tag) {
    return tags[tag] + (tags[tag] < file.l_addr ? file.l_addr : 0);
  };
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(table(DT_SYMTAB));
  const auto* names = reinterpret_cast<const char*>(table(DT_STRTAB));
  for (const auto [start, size] : {std::array{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
    for (const Elf64_Rela& each : std::span(reinterpret_cast<const Elf64_Rela*>(table(start)),
                                            tags[size] / sizeof(Elf64_Rela))) {
      if (std::strcmp(names + symbols[ELF64_R_SYM(each.r_info)].st_name, symbol) == 0) {
        return *reinterpret_cast<void**>(file.l_addr + each.r_offset);
      }
    }
  }
  return nullptr;
}
// NOLINTEND(performance-no-int-to-ptr)

void* FindIn(const link_map* file, const char* name) {
  return file != nullptr && *file->l_name != '\0' ? FindInLibrary(file->l_name, name) : nullptr;
}

// Whether `function` is another preloaded library's wrapper, which the tracer must not bypass.
bool IsWrapper(const void* function) {
  const link_map* file = FileOf(function);
  return file != nullptr && FileOf(FindIn(file, "cudaGetLastError")) != file;
}

}  // namespace

void* FindBeside(const void* address, const char* name) { return FindIn(FileOf(address), name); }

void* FindInRuntime(const char* name, const void* kernel, const void* caller) {
  void* const global = FindAfterTracer(name);
  if (global != nullptr && IsWrapper(global)) return global;
  for (const link_map* file : {FileOf(kernel), FileOf(caller)}) {
    const void* registered = file != nullptr ? BoundTo(*file, kRegister) : nullptr;
    if (void* found = registered != nullptr ? FindBeside(registered, name) : nullptr) return found;
  }
  if (global != nullptr) return global;
  if (void* linked = FindBeside(caller, name)) return linked;
  // After a tail call, the caller is not the file that links the runtime.
  void* const of_12 = FindInLibrary("libcudart.so.12", name);
  return of_12 != nullptr ? of_12 : FindInLibrary("libcudart.so.11.0", name);
}

}  // namespace launchgate::trace
