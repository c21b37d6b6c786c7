#include "lib/trace/symbols.h"

#include <dlfcn.h>

#include <atomic>

namespace launchgate::trace {
namespace {

Dlsym LibcDlsym() { return reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34")); }

// A failed search must leave no message for the job's next dlerror().
void* Search(void* handle, const char* name) {
  void* found = LibcDlsym()(handle, name);
  if (found == nullptr) dlerror();
  return found;
}

}  // namespace

Dlsym NextDlsym() {
  // A sanitizer or an allocator can call dlsym before any constructor has run.
  static std::atomic<Dlsym> next;
  if (next == nullptr) next = reinterpret_cast<Dlsym>(Search(RTLD_NEXT, "dlsym"));
  return next;
}

void* FindAfterTracer(const char* name) { return Search(RTLD_NEXT, name); }

void* FindInLibrary(const char* library, const char* name) {
  // The handle is never closed, which keeps the function valid.
  void* handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  if (handle != nullptr) return Search(handle, name);
  dlerror();
  return nullptr;
}

void* FindNext(const char* name) {
  // A Python extension that links libcuda keeps it out of the global scope.
  void* global = FindAfterTracer(name);
  return global != nullptr ? global : FindInDriver(name);
}

}  // namespace launchgate::trace
