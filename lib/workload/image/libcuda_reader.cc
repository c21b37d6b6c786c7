#include "lib/workload/image/libcuda_reader.h"

#include <elf.h>

#include "absl/strings/strip.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/check/gpu_host.h"
#include "lib/check/validate.h"
#include "lib/module/bytes.h"
#include "lib/module/elf.h"
#include "lib/workload/image/json_values.h"
#include "lib/workload/scan/content.h"

namespace launchgate {
namespace {

constexpr std::string_view kLibcudaName = "libcuda.so";
constexpr std::string_view kCompatNoteSection = ".note.cuda.fwd_compatibility";
constexpr uint64_t kLargestNoteBytes = 4096;

void AddNumbers(const nlohmann::json& list, google::protobuf::RepeatedField<uint32_t>* numbers) {
  for (const nlohmann::json& number : ItemsOf(list)) {
    if (number.is_number_unsigned() && numbers->size() < kLongestLibcudaList) {
      numbers->Add(number.get<uint32_t>());
    }
  }
}

// The note's description is JSON, such as {"CUDA version":"13.2","driver":[535],"device":[2,14]}.
void ReadCompatNote(std::string_view note, v1::Libcuda* libcuda) {
  const uint64_t name_bytes = NumberAt<uint32_t>(note, offsetof(Elf64_Nhdr, n_namesz));
  note.remove_prefix(
      std::min<uint64_t>(sizeof(Elf64_Nhdr) + (name_bytes + 3) / 4 * 4, note.size()));
  const nlohmann::json description = ParseJson(note.substr(0, note.find('\0')));
  if (const int cuda = ParseVersion(TextOf(MemberOf(description, "CUDA version"))); cuda != 0) {
    libcuda->set_cuda_version(VersionText(cuda));
  }
  AddNumbers(MemberOf(description, "driver"), libcuda->mutable_branches());
  AddNumbers(MemberOf(description, "device"), libcuda->mutable_brands());
}

}  // namespace

bool IsLibcuda(std::string_view path, std::string_view head) {
  std::string_view name = SplitPath(path).second;
  return absl::ConsumePrefix(&name, kLibcudaName) &&
         name.find_first_not_of(".0123456789") == std::string_view::npos && IsElf(head) &&
         NumberAt<uint8_t>(head, EI_CLASS) == ELFCLASS64;
}

std::string_view LibcudaVersionInName(std::string_view path) {
  std::string_view name = SplitPath(path).second;
  // A driver's version, unlike the 1 of the soname, starts with three digits.
  const bool has_version = absl::ConsumePrefix(&name, "libcuda.so.") && name.find('.') == 3 &&
                           !VersionNumbers(name).empty();
  return has_version ? name.substr(0, 32) : "";
}

absl::StatusOr<v1::Libcuda> ReadLibcuda(Input& input, std::string_view path) {
  v1::Libcuda libcuda;
  libcuda.set_version(LibcudaVersionInName(path));
  ABSL_RETURN_IF_ERROR(input.Size().status());
  ABSL_ASSIGN_OR_RETURN(const ElfFile elf, ElfFile::Open(input.fd()));
  const auto note = std::ranges::find(elf.sections(), kCompatNoteSection, &ElfSection::name);
  if (note == elf.sections().end()) return libcuda;
  ABSL_ASSIGN_OR_RETURN(
      const std::string bytes,
      input.ReadAt(note->range.offset, std::min(note->range.bytes, kLargestNoteBytes)));
  ReadCompatNote(bytes, &libcuda);
  return libcuda;
}

}  // namespace launchgate
