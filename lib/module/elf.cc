#include "lib/module/elf.h"

#include <gelf.h>

#include <algorithm>
#include <optional>

#include "lib/base/status.h"
#include "lib/module/bytes.h"

namespace launchgate {
namespace {

absl::Status DamagedElf(std::string_view what) {
  return absl::DataLossError(absl::StrCat("the ELF file is damaged or cut short: ", what));
}

// libelf refuses every call until it has been told the version.
void StartLibelf() { [[maybe_unused]] static const unsigned kVersion = elf_version(EV_CURRENT); }

// Reads names in a time that is bounded by the table's size. elf_strptr would unpack a compressed
// table of any size, and a crafted file can have a million names that are each all of the table.
class StringTable {
 public:
  StringTable(Elf* elf, size_t section) {
    const Elf_Data* data = elf_rawdata(elf_getscn(elf, section), nullptr);
    if (data != nullptr && data->d_buf != nullptr) {
      text_ = {static_cast<const char*>(data->d_buf), data->d_size};
    }
    // A linker lets names share their ends, and symbols their names.
    bytes_left_ = 64 * text_.size() + (1 << 20);
  }

  std::optional<std::string_view> At(size_t offset) {
    const std::string_view rest = text_.substr(std::min(offset, text_.size()), bytes_left_);
    const size_t length = rest.find('\0');
    bytes_left_ -= std::min(length, rest.size());
    return length != std::string_view::npos ? std::optional(rest.substr(0, length)) : std::nullopt;
  }

 private:
  std::string_view text_;
  size_t bytes_left_ = 0;
};

}  // namespace

bool IsElf(std::string_view bytes) { return bytes.starts_with(ELFMAG); }

bool IsCubin(std::string_view bytes) {
  return IsElf(bytes) && NumberAt<uint16_t>(bytes, offsetof(Elf64_Ehdr, e_machine)) == EM_CUDA;
}

std::string ProcessorOfElf(std::string_view bytes) {
  const auto machine = NumberAt<uint16_t>(bytes, offsetof(Elf64_Ehdr, e_machine));
  if (machine == EM_X86_64) return "x86_64";
  if (machine == EM_AARCH64) return "aarch64";
  return machine == EM_PPC64 ? "ppc64le" : absl::StrCat("ELF machine ", machine);
}

absl::StatusOr<ElfFile> ElfFile::Open(int fd) {
  StartLibelf();
  return Read(elf_begin(fd, ELF_C_READ, nullptr));
}

absl::StatusOr<ElfFile> ElfFile::Open(std::string_view bytes) {
  StartLibelf();
  return Read(elf_memory(const_cast<char*>(bytes.data()), bytes.size()));
}

absl::StatusOr<ElfFile> ElfFile::Read(Elf* elf) {
  ElfFile file;
  file.elf_.reset(elf, elf_end);
  size_t count = 0;
  size_t names = 0;
  if (elf_getshdrnum(elf, &count) != 0 || count == 0 || elf_getshdrstrndx(elf, &names) != 0) {
    return DamagedElf("it has no section table");
  }
  StringTable table(elf, names);
  for (size_t i = 0; i < count; ++i) {
    GElf_Shdr header;
    const auto name = gelf_getshdr(elf_getscn(elf, i), &header) != nullptr
                          ? table.At(header.sh_name)
                          : std::nullopt;
    if (!name.has_value()) return DamagedElf(absl::StrCat("section ", i, " cannot be read"));
    file.sections_.push_back({*name, header.sh_type, header.sh_flags, header.sh_link,
                              header.sh_info, FileRange{header.sh_offset, header.sh_size}});
  }
  return file;
}

absl::StatusOr<std::vector<ElfSymbol>> ElfFile::Symbols() const {
  return SymbolsOfTable(SHT_SYMTAB);
}

absl::StatusOr<std::vector<ElfSymbol>> ElfFile::DynamicSymbols() const {
  return SymbolsOfTable(SHT_DYNSYM);
}

absl::StatusOr<std::vector<ElfSymbol>> ElfFile::SymbolsOfTable(uint32_t table_type) const {
  const auto data_of = [&](uint32_t type) -> std::pair<Elf_Data*, uint32_t> {
    for (size_t i = 0; i < sections_.size(); ++i) {
      if (sections_[i].type != type) continue;
      return {elf_getdata(elf_getscn(elf_.get(), i), nullptr), sections_[i].link};
    }
    return {};
  };
  const auto [table, names] = data_of(table_type);
  // Section numbers from 65,280 on, which a cubin of many thousand kernels reaches.
  Elf_Data* large_indices = table_type == SHT_SYMTAB ? data_of(SHT_SYMTAB_SHNDX).first : nullptr;
  if (table == nullptr) return DamagedElf("it has no symbol table");
  StringTable strings(elf_.get(), names);
  std::vector<ElfSymbol> symbols;
  GElf_Sym symbol;
  Elf32_Word large_index = 0;
  for (int i = 0; gelf_getsymshndx(table, large_indices, i, &symbol, &large_index) != nullptr;
       ++i) {
    const std::optional<std::string_view> name = strings.At(symbol.st_name);
    if (!name.has_value()) return DamagedElf(absl::StrCat("symbol ", i, " has no name"));
    symbols.push_back({*name, static_cast<uint8_t>(GELF_ST_TYPE(symbol.st_info)),
                       static_cast<uint8_t>(GELF_ST_BIND(symbol.st_info)), symbol.st_other,
                       symbol.st_shndx == SHN_XINDEX ? large_index : symbol.st_shndx,
                       symbol.st_size});
  }
  return symbols;
}

ElfLinks ElfFile::Links() const {
  // Far above any real file's.
  constexpr int kMostEntries = 4096;
  constexpr size_t kLongestText = 16384;
  ElfLinks links;
  const auto dynamic = std::ranges::find(sections_, SHT_DYNAMIC, &ElfSection::type);
  if (dynamic == sections_.end()) return links;
  Elf_Data* data = elf_getdata(elf_getscn(elf_.get(), dynamic - sections_.begin()), nullptr);
  StringTable strings(elf_.get(), dynamic->link);
  GElf_Dyn entry;
  for (int i = 0;
       i < kMostEntries && gelf_getdyn(data, i, &entry) != nullptr && entry.d_tag != DT_NULL; ++i) {
    const auto text = [&] {
      return std::string(strings.At(entry.d_un.d_val).value_or("").substr(0, kLongestText));
    };
    if (entry.d_tag == DT_NEEDED) links.needed.push_back(text());
    if (entry.d_tag == DT_SONAME) links.soname = text();
    if (entry.d_tag == DT_RPATH) links.rpath = text();
    if (entry.d_tag == DT_RUNPATH) links.runpath = text();
  }
  return links;
}

}  // namespace launchgate
