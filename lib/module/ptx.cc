#include "lib/module/ptx.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/strip.h"
#include "lib/base/arithmetic.h"
#include "lib/base/text.h"
#include "lib/module/cubin.h"
#include "lib/module/ptx_tokens.h"
#include "lib/policy/shape.h"

namespace launchgate {
namespace {

// PTX writes integers as C does. 0 for anything else.
uint64_t Integer(std::string_view token) {
  if (token == "WARP_SZ") return 32;
  int base = token.starts_with('0') ? 8 : 10;
  if (absl::ConsumePrefix(&token, "0x") || absl::ConsumePrefix(&token, "0X")) {
    base = 16;
  } else if (absl::ConsumePrefix(&token, "0b") || absl::ConsumePrefix(&token, "0B")) {
    base = 2;
  }
  uint64_t value = 0;
  std::from_chars(token.begin(), token.end(), value, base);
  return value;
}

Dim3 TakeShape(PtxTokens& tokens) {
  Dim3 shape;
  for (int axis = 0; axis < 3 && (axis == 0 || tokens.TakeIf(",")); ++axis) {
    shape[axis] = static_cast<uint32_t>(Integer(tokens.Take()));
  }
  return shape;
}

ImageKind TakeTarget(PtxTokens& tokens) {
  ImageKind target{v1::MODULE_FORMAT_PTX};
  do {
    std::string_view name = tokens.Take();
    if (absl::ConsumePrefix(&name, "sm_") || absl::ConsumePrefix(&name, "compute_")) {
      target.sm = static_cast<uint16_t>(Integer(name));
      if (name.ends_with('a') || name.ends_with('f')) target.suffix = name.back();
    }
  } while (tokens.TakeIf(","));
  return target;
}

// After `.global`: qualifiers, then names with their extents.
uint64_t TakeVariables(PtxTokens& tokens) {
  uint64_t element = 1;
  while (tokens.Peek().starts_with('.')) {
    const std::string_view qualifier = tokens.Take();
    const uint64_t number = Integer(qualifier.substr(std::min<size_t>(2, qualifier.size())));
    if (qualifier == ".align") {
      tokens.Take();
    } else if (tokens.TakeIf("(")) {
      tokens.SkipToClosing("(", ")");
    } else if (number != 0) {
      element = SaturatingProduct(element, qualifier[1] == 'v' ? number : number / 8);
      if (qualifier.ends_with("x2")) element = SaturatingProduct(element, 2);
    }
  }
  uint64_t total = 0;
  do {
    tokens.Take();
    uint64_t bytes = element;
    while (tokens.TakeIf("[")) {
      bytes = SaturatingProduct(bytes, Integer(tokens.Peek()));
      tokens.SkipToClosing("[", "]");
    }
    if (tokens.TakeIf("=")) {
      if (tokens.Take() == "{") tokens.SkipToClosing("{", "}");
    }
    total = SaturatingSum(total, bytes);
  } while (tokens.TakeIf(","));
  return total;
}

// From after an entry's name to its body. Returns false for a declaration, which has none.
bool TakeLaunchDirectives(PtxTokens& tokens, v1::KernelFacts* kernel) {
  if (tokens.TakeIf("(")) tokens.SkipToClosing("(", ")");
  while (tokens.Peek() != "{") {
    const std::string_view directive = tokens.Take();
    if (directive.empty() || directive == ";") return false;
    if (directive == ".maxntid") {
      kernel->set_launch_bound_threads(std::min<uint64_t>(Volume(TakeShape(tokens)), UINT32_MAX));
    } else if (directive == ".reqntid") {
      SetShape(TakeShape(tokens), kernel->mutable_required_block());
    } else if (directive == ".reqnctapercluster") {
      SetShape(TakeShape(tokens), kernel->mutable_required_cluster());
    } else if (directive == ".maxclusterrank") {
      kernel->set_max_cluster_rank(TakeShape(tokens).x);
    } else if (directive == ".explicitcluster") {
      kernel->set_explicit_cluster(true);
    } else if (directive == ".blocksareclusters") {
      kernel->set_blocks_are_clusters(true);
    } else if (directive == ".pragma") {
      while (!tokens.Peek().empty() && tokens.Take() != ";") {
      }
    }
  }
  return true;
}

}  // namespace

bool IsPtx(std::string_view text) { return PtxTokens(text).Peek().starts_with(".version"); }

PtxDirectives ReadPtxHeader(std::string_view text) {
  PtxDirectives ptx;
  PtxTokens tokens(text);
  if (tokens.TakeIf(".version") && ParseVersion(tokens.Peek()) != 0) ptx.version = tokens.Take();
  if (tokens.TakeIf(".target")) ptx.target = TakeTarget(tokens);
  return ptx;
}

PtxDirectives ReadPtxDirectives(std::string_view text) {
  PtxDirectives ptx;
  PtxTokens tokens(text);
  // The entry whose body is being read; empty in a function, which any entry may call.
  std::string entry;
  bool function_uses_tensor_memory = false;
  for (std::string_view token = tokens.Take(); !token.empty(); token = tokens.Take()) {
    if (token == ".version" && ptx.version.empty()) {
      if (const std::string_view version = tokens.Take(); ParseVersion(version) != 0) {
        ptx.version = version;
      }
    } else if (token == ".target" && ptx.target.sm == 0) {
      ptx.target = TakeTarget(tokens);
    } else if (token == ".global") {
      ptx.declared_global_bytes = SaturatingSum(ptx.declared_global_bytes, TakeVariables(tokens));
    } else if (token == ".entry") {
      entry = tokens.Take();
      v1::KernelFacts kernel;
      if (TakeLaunchDirectives(tokens, &kernel)) ptx.entries[entry] = std::move(kernel);
      ++ptx.function_count;
    } else if (token == ".func") {
      if (tokens.TakeIf("(")) tokens.SkipToClosing("(", ")");
      if (NeedsDeviceHeap(tokens.Peek())) ptx.uses_device_heap = true;
      entry.clear();
      ++ptx.function_count;
    } else if (token.starts_with("tcgen05.alloc")) {
      if (const auto found = ptx.entries.find(entry); found != ptx.entries.end()) {
        found->second.set_uses_tensor_memory(true);
      } else {
        function_uses_tensor_memory = true;
      }
    }
  }
  if (function_uses_tensor_memory) {
    for (auto& [name, kernel] : ptx.entries) kernel.set_uses_tensor_memory(true);
  }
  return ptx;
}

}  // namespace launchgate
