#include "lib/trace/symbols.h"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <atomic>
#include <cstring>
#include <span>

namespace launchgate::trace {
namespace {

// A failed search must leave no message for the job's next dlerror().
void* Search(void* handle, const char* name) {
  void* found = LibcDlsym()(handle, name);
  if (found == nullptr) dlerror();
  return found;
}

// Searches the global scope, after the tracer.
void* FindAfterTracer(const char* name) { return Search(RTLD_NEXT, name); }

// Searches a library that the job has already loaded.
void* FindInLibrary(const char* library, const char* name) {
  // The handle is never closed, which keeps the function valid.
  void* handle = OpenIfLoaded(library);
  if (handle != nullptr) return Search(handle, name);
  dlerror();
  return nullptr;
}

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

Dlsym LibcDlsym() { return reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34")); }

void* OpenIfLoaded(const char* library) {
  // Another preloaded library's dlopen may answer with a library of its own.
  const auto open = reinterpret_cast<Dlopen>(dlvsym(RTLD_NEXT, "dlopen", "GLIBC_2.34"));
  return open(library, RTLD_LAZY | RTLD_NOLOAD);
}

bool IsTracer(const void* handle) {
  static std::atomic<const void*> tracer;
  // glibc's handle for a library is its link_map.
  if (tracer == nullptr) tracer = FileOf(&tracer);
  return handle == tracer;
}

Dlopen NextDlopen() {
  static std::atomic<Dlopen> next;
  if (next == nullptr) next = reinterpret_cast<Dlopen>(Search(RTLD_NEXT, "dlopen"));
  return next;
}

Dlsym NextDlsym() {
  // A sanitizer or an allocator can call dlsym before any constructor has run.
  static std::atomic<Dlsym> next;
  if (next == nullptr) next = reinterpret_cast<Dlsym>(Search(RTLD_NEXT, "dlsym"));
  return next;
}

[[gnu::noinline]] void* FindInDriver(const char* name) {
  return FindInLibrary("libcuda.so.1", name);
}

void* FindNext(const char* name) {
  // A Python extension that links libcuda keeps it out of the global scope.
  void* global = FindAfterTracer(name);
  return global != nullptr ? global : FindInDriver(name);
}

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
