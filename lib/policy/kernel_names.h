#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "launchgate/v1/kernel.pb.h"

namespace launchgate {

using Kernels = google::protobuf::RepeatedPtrField<v1::KernelFacts>;
using KernelList = std::vector<const v1::KernelFacts*>;

// Whether a name is the kernel's entry name, or its demangled one with or without its return type
// and parameters. Spaces do not count.
bool IsNamed(const v1::KernelFacts& kernel, std::string_view name);

KernelList AllOf(const Kernels& kernels);

// The kernels that a name means; an entry name means only its own. `kernels` are sorted by name.
// For many names, use a KernelIndex.
KernelList KernelsNamed(const Kernels& kernels, std::string_view name);

// The error for a name, or an empty one, that could mean any of these.
absl::Status AmbiguousName(std::string_view name, const KernelList& candidates);

// The one match of `name`: null for none, and the error of AmbiguousName for several.
absl::StatusOr<const v1::KernelFacts*> OnlyMatch(std::string_view name, const KernelList& matches);

// Null if there is no such kernel, and an error if the name, or an empty one, could mean several.
absl::StatusOr<const v1::KernelFacts*> FindKernel(const v1::ModuleFacts& module,
                                                  std::string_view name);

// The kernels that have this name but for their namespaces and template arguments.
KernelList InstancesOfTemplate(const v1::ModuleFacts& module, std::string_view name);

// The kernel that a wrong name most likely meant, or null.
const v1::KernelFacts* NearestKernel(const v1::ModuleFacts& module, std::string_view name);

// "a; f(int) [_Z1fi] and 12 more", short enough for a verdict.
std::string ListKernels(const KernelList& kernels);

// An entry name without the prefix that relocatable code puts before a static kernel's mangled
// name.
std::string_view WithoutFilePrefix(std::string_view entry_name);

// A demangled name without its parameters, and without its return type if that is void.
std::string_view WithoutParameters(std::string_view name);

// "blas::gemm<128, 8>" for "void blas::gemm<128, 8>(int)"; the entry name if it is not mangled.
std::string_view ShortName(const v1::KernelFacts& kernel);

}  // namespace launchgate
