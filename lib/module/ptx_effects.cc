#include <algorithm>
#include <array>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "absl/strings/match.h"
#include "lib/base/text.h"
#include "lib/module/effects.h"
#include "lib/module/ptx.h"
#include "lib/module/ptx_tokens.h"

namespace launchgate {
namespace {

struct Function {
  bool defined = false;
  bool is_entry = false;
  bool has_parameters = false;
  Effects effects = 0;
  std::vector<Function*> callers;
};

constexpr auto kStartsDeclaration =
    std::to_array<std::string_view>({".entry", ".func", ".global", ".const", ".shared"});

using Functions = absl::node_hash_map<std::string_view, Function>;
using Names = absl::flat_hash_set<std::string_view>;

Effects EffectsOfOpcode(std::string_view opcode) {
  constexpr auto kHarmless = std::to_array<std::string_view>(
      {"add", "and", "bar", "barrier", "bra", "call", "cvt",  "cvta", "exit", "mad", "mov",
       "mul", "neg", "not", "or",      "ret", "selp", "setp", "shl",  "shr",  "sub", "xor"});
  const std::string_view name = opcode.substr(0, opcode.find('.'));
  if (name == "trap" || name == "brkpt") return kTraps;
  const bool own_memory = (name == "ld" || name == "st") && (absl::StrContains(opcode, ".param") ||
                                                             absl::StrContains(opcode, ".local"));
  return own_memory || std::ranges::binary_search(kHarmless, name) ? 0 : kDoesWork;
}

class EffectsReader {
 public:
  // With `stubs_only`, the rest of a function that is seen to do work is not read.
  EffectsReader(std::string_view text, bool stubs_only) : tokens_(text), stubs_only_(stubs_only) {}

  // Each function's own effects, and who calls it.
  Functions Read() {
    for (std::string_view token = tokens_.Take(); !token.empty(); token = tokens_.Take()) {
      if (token == ".entry" || token == ".func") ReadFunction(token == ".entry");
      // The initial value of an array, or a section of debugging data.
      if (token == "{") tokens_.SkipToClosingBrace(1);
    }
    return std::move(functions_);
  }

 private:
  void ReadFunction(bool is_entry) {
    if (tokens_.TakeIf("(")) tokens_.SkipToClosing("(", ")");
    Function& function = functions_[tokens_.Take()];
    // Among an entry's parameters, a word that is no directive and no number is a name.
    Names parameters;
    if (is_entry && tokens_.TakeIf("(")) {
      while (!tokens_.Peek().empty() && !tokens_.TakeIf(")")) {
        const std::string_view word = tokens_.Take();
        if (absl::ascii_isalpha(word[0]) || absl::StrContains("_$%", word[0]))
          parameters.insert(word);
      }
    }
    while (!tokens_.TakeIf("{")) {
      // ptxas takes a declaration with no semicolon, as XLA writes one.
      if (std::ranges::count(kStartsDeclaration, tokens_.Peek()) != 0) return;
      const std::string_view token = tokens_.Take();
      if (token.empty() || token == ";") return;
      if (token == "(") tokens_.SkipToClosing("(", ")");
      if (token == ".pragma") ReadOperands({});
    }
    function.defined = true;
    function.is_entry = is_entry;
    function.has_parameters = !parameters.empty();
    ReadBody(parameters, &function);
  }

  void ReadBody(const Names& parameters, Function* function) {
    for (size_t depth = 1; depth != 0 && !tokens_.Peek().empty();) {
      if (stubs_only_ && (function->effects & (kDoesWork | kReadsParameters)) != 0) {
        return tokens_.SkipToClosingBrace(depth);
      }
      const std::string_view token = tokens_.Take();
      if (token == "{") {
        ++depth;
      } else if (token == "}") {
        --depth;
      } else if (token == "@") {
        tokens_.TakeIf("!");
        tokens_.Take();
      } else if (token == ".loc") {
        SkipLocation();
      } else if (token.starts_with('.')) {
        ReadOperands({});
      } else if (const bool label = !absl::StrContains(token, '.') && tokens_.TakeIf(":");
                 !label && token != ";") {
        if (token == "call" || token.starts_with("call.")) ReadCallee(function);
        function->effects |= EffectsOfOpcode(token) | ReadOperands(parameters);
      }
    }
  }

  // ".loc 1 2 3, function_name LABEL + 4, inlined_at 1 2 3" is the one statement with no semicolon.
  void SkipLocation() {
    for (;;) {
      if (tokens_.TakeIf("function_name") ||
          (!tokens_.Peek().empty() && absl::ascii_isdigit(tokens_.Peek()[0]))) {
        tokens_.Take();
      } else if (!tokens_.TakeIf(",") && !tokens_.TakeIf("+") && !tokens_.TakeIf("inlined_at")) {
        return;
      }
    }
  }

  // For an indirect call it is a register, which counts as a function that is not defined.
  void ReadCallee(Function* caller) {
    if (tokens_.TakeIf("(")) {
      tokens_.SkipToClosing("(", ")");
      tokens_.TakeIf(",");
    }
    functions_[tokens_.Peek()].callers.push_back(caller);
  }

  // Up to the end of the statement.
  Effects ReadOperands(const Names& parameters) {
    Effects effects = 0;
    for (std::string_view word = tokens_.Take(); !word.empty() && word != ";";
         word = tokens_.Take()) {
      if (word == "%envreg1") effects |= kReadsEnvreg1;
      if (word == "%envreg2") effects |= kReadsEnvreg2;
      if (word.starts_with("%clock") || word.starts_with("%globaltimer")) effects |= kDoesWork;
      if (parameters.contains(word)) effects |= kReadsParameters;
    }
    return effects;
  }

  PtxTokens tokens_;
  const bool stubs_only_;
  Functions functions_;
};

// A function's effects change at most once for each bit, so this ends even with recursion.
void PassEffectsToCallers(Functions& functions) {
  std::vector<const Function*> changed;
  for (auto& [name, function] : functions) {
    if (!function.defined) function.effects = EffectsOfExtern(name);
    changed.push_back(&function);
  }
  while (!changed.empty()) {
    const Function* callee = changed.back();
    changed.pop_back();
    for (Function* caller : callee->callers) {
      if ((callee->effects & ~caller->effects) == 0) continue;
      caller->effects |= callee->effects;
      changed.push_back(caller);
    }
  }
}

}  // namespace

void ListPtxKernels(std::string_view text, v1::ModuleFacts* module) {
  Functions functions = EffectsReader(text, /*stubs_only=*/true).Read();
  PassEffectsToCallers(functions);
  std::vector<std::string_view> names;
  for (const auto& [name, function] : functions) {
    if (function.is_entry) names.push_back(name);
  }
  std::ranges::sort(names);
  for (const std::string_view name : names) {
    v1::KernelFacts* kernel = module->add_kernels();
    kernel->set_name(Printable(name));
    SetEffects(functions[name].effects, functions[name].has_parameters, kernel);
    kernel->clear_syncs_grid();
  }
}

void MarkEffectsFromPtx(std::string_view text, v1::ModuleFacts* module) {
  Functions functions = EffectsReader(text, /*stubs_only=*/false).Read();
  PassEffectsToCallers(functions);
  for (v1::KernelFacts& kernel : *module->mutable_kernels()) {
    const Function& entry = functions[kernel.name()];
    SetEffects(entry.effects, entry.has_parameters, &kernel);
  }
}

}  // namespace launchgate
