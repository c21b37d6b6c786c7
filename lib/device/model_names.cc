#include "lib/device/model_names.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "lib/base/capability.h"
#include "lib/device/profiles.h"

namespace launchgate {
namespace {

struct ModelWord {
  std::string_view word;
  std::string_view profile;
  // A second piece of text that the name must have.
  std::string_view also;
};

// The first row that matches counts. The capabilities are from NVIDIA's list of CUDA GPUs.
// clang-format off
constexpr auto kModelWords = std::to_array<ModelWord>({
    {"gh200", "gh200"}, {"gb200", "gb200"}, {"gb300", "sm_103"}, {"gb10", "gb10"},
    {"b200", "b200"}, {"b300", "b300"}, {"h200", "h200"}, {"h100", "h100-pcie", "pcie"},
    {"h100", "h100-sxm"}, {"h800", "sm_90"}, {"h20", "h20"}, {"a100", "a100-80gb", "80"},
    {"a100", "a100-40gb"}, {"a800", "sm_80"}, {"a30", "sm_80"}, {"a10g", "a10g"}, {"a10", "a10"},
    {"a40", "sm_86"}, {"a16", "sm_86"}, {"a2", "sm_86", "nvidia"}, {"l40s", "l40s"},
    {"l40", "sm_89"}, {"l20", "sm_89"}, {"l4", "l4"}, {"t4", "t4"}, {"t4g", "t4"},
    {"v100", "v100"}, {"p100", "p100"}, {"p40", "sm_61"}, {"p4", "sm_61", "tesla"},
    {"m60", "sm_52"}, {"m40", "sm_52"}, {"6000", "sm_89", "ada"}, {"5000", "sm_89", "ada"},
    {"4500", "sm_89", "ada"}, {"4000", "sm_89", "ada"}, {"2000", "sm_89", "ada"},
    {"6000", "rtx-pro-6000", "pro"}, {"a6000", "rtx-a6000"}, {"a5500", "sm_86"},
    {"a5000", "sm_86"}, {"a4500", "sm_86"}, {"a4000", "sm_86"}, {"a2000", "sm_86"},
    {"8000", "sm_75", "rtx"}, {"6000", "sm_75", "quadro_rtx"}, {"5090", "rtx-5090"},
    {"5080", "sm_120"}, {"4090", "rtx-4090"}, {"4080", "sm_89"}, {"3090", "rtx-3090"},
    {"3080", "sm_86"}, {"2080", "sm_75"}, {"1080", "sm_61"}, {"titan", "sm_75", "rtx"},
    {"titanv", "sm_70"}, {"titan_v", "sm_70"}, {"titanxp", "sm_61"}, {"titan_xp", "sm_61"},
});
// clang-format on

// "a10" is not in "a100", nor is a word as short as "t4" in "slot4".
bool HasWord(std::string_view name, std::string_view word) {
  constexpr size_t kLongestShortWord = 3;
  for (size_t at = name.find(word); at != std::string_view::npos; at = name.find(word, at + 1)) {
    const char before = at == 0 ? ' ' : name[at - 1];
    const char after = at + word.size() == name.size() ? ' ' : name[at + word.size()];
    if (!absl::ascii_isdigit(before) && !absl::ascii_isdigit(after) &&
        (word.size() > kLongestShortWord ||
         (!absl::ascii_isalpha(before) && !absl::ascii_isalpha(after)))) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::optional<GpuModel> ModelOfName(std::string_view name) {
  std::string text = absl::AsciiStrToLower(name);
  std::ranges::replace(text, '-', '_');
  const auto* row = std::ranges::find_if(kModelWords, [&](const ModelWord& each) {
    return HasWord(text, each.word) && absl::StrContains(text, each.also);
  });
  if (row == kModelWords.end()) return std::nullopt;
  return GpuModel{std::string(row->profile),
                  CapabilityOf(BuiltInProfile(row->profile).value().caps())};
}

}  // namespace launchgate
