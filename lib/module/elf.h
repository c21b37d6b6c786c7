#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

struct Elf;

namespace launchgate {

// These need only a file's first 64 bytes.
bool IsElf(std::string_view bytes);
bool IsCubin(std::string_view bytes);

// "x86_64" or "aarch64", as `uname -m` names it; for any other, its ELF machine number.
std::string ProcessorOfElf(std::string_view bytes);

struct FileRange {
  uint64_t offset = 0;
  uint64_t bytes = 0;
};

struct ElfSection {
  std::string_view name;
  uint32_t type = 0;
  uint64_t flags = 0;
  uint32_t link = 0;
  uint32_t info = 0;
  FileRange range;
};

struct ElfSymbol {
  std::string_view name;
  uint8_t type = 0;
  uint8_t binding = 0;
  uint8_t other = 0;
  // 0 where the symbol is undefined.
  uint32_t section = 0;
  uint64_t bytes = 0;
};

// What the dynamic loader is told.
struct ElfLinks {
  std::string soname;
  std::vector<std::string> needed;
  // Folders between colons. DT_RPATH also holds for the libraries that are loaded for this file.
  std::string rpath;
  std::string runpath;
};

// libelf's reading of a file. The names that it gives out live as long as it does.
// Damage is DATA_LOSS.
class ElfFile {
 public:
  static absl::StatusOr<ElfFile> Open(int fd);
  // `bytes` must outlive the result, and is not changed.
  static absl::StatusOr<ElfFile> Open(std::string_view bytes);

  // By their index.
  const std::vector<ElfSection>& sections() const { return sections_; }
  absl::StatusOr<std::vector<ElfSymbol>> Symbols() const;
  // The symbols that the dynamic loader sees.
  absl::StatusOr<std::vector<ElfSymbol>> DynamicSymbols() const;
  // Empty for a file that is not linked dynamically.
  ElfLinks Links() const;

 private:
  static absl::StatusOr<ElfFile> Read(Elf* elf);
  absl::StatusOr<std::vector<ElfSymbol>> SymbolsOfTable(uint32_t table_type) const;

  std::shared_ptr<Elf> elf_;
  std::vector<ElfSection> sections_;
};

}  // namespace launchgate
