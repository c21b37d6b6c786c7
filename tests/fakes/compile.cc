#include "tests/fakes/compile.h"

#include <elf.h>
#include <lz4.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>
#include <string_view>

namespace launchgate::fakes {
namespace {

constexpr int kEntryFlag = 0x10;
constexpr int kReservedSharedBytes = 1024;
enum Attribute : uint8_t {
  kMaxThreads = 0x05,
  kStackBytes = 0x12,
  kRegisters = 0x2f,
  kBarriers = 0x4c,
};

template <typename T>
T At(const char* bytes, size_t index = 0) {
  T value;
  std::memcpy(&value, bytes + (index * sizeof(T)), sizeof(T));
  return value;
}

class Cubin {
 public:
  explicit Cubin(const char* bytes) : bytes_(bytes), header_(At<Elf64_Ehdr>(bytes)) {
    const char* table = bytes + header_.e_shoff;
    const char* names = bytes + At<Elf64_Shdr>(table, header_.e_shstrndx).sh_offset;
    for (int i = 0; i < header_.e_shnum; ++i) {
      const auto section = At<Elf64_Shdr>(table, i);
      sections_[names + section.sh_name] = section;
    }
  }

  bool OldLayout() const { return header_.e_ident[EI_ABIVERSION] < 8; }
  int Sm() const { return static_cast<int>(header_.e_flags >> (OldLayout() ? 0 : 8)) & 0xff; }

  std::vector<Kernel> Kernels() {
    std::vector<Kernel> kernels;
    const Elf64_Shdr symbols = sections_[".symtab"];
    for (uint32_t i = 0; i < symbols.sh_size / sizeof(Elf64_Sym); ++i) {
      const auto symbol = At<Elf64_Sym>(bytes_ + symbols.sh_offset, i);
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && (symbol.st_other & kEntryFlag) != 0) {
        kernels.push_back(ReadKernel(bytes_ + sections_[".strtab"].sh_offset + symbol.st_name, i));
      }
    }
    return kernels;
  }

 private:
  // A record is a format, an attribute and 16 bits: the value, or in format 4 the value's size.
  template <typename Visit>
  void ForEachRecord(const std::string& name, Visit visit) {
    const char* record = bytes_ + sections_[name].sh_offset;
    for (const char* end = record + sections_[name].sh_size; record < end;) {
      const bool sized = record[0] == 4;
      visit(record[1], record + (sized ? 4 : 2));
      record += 4 + (sized ? At<uint16_t>(record, 1) : 0);
    }
  }

  Kernel ReadKernel(const std::string& name, uint32_t symbol) {
    Kernel kernel{name};
    ForEachRecord(".nv.info", [&](int attribute, const char* value) {
      if (attribute != kRegisters && attribute != kStackBytes) return;
      if (At<uint32_t>(value) != symbol) return;
      (attribute == kRegisters ? kernel.registers : kernel.local_bytes) = At<int>(value, 1);
    });
    if (OldLayout()) {
      kernel.barriers = static_cast<int>(sections_[".text." + name].sh_flags >> 20) & 0x1f;
    }
    ForEachRecord(".nv.info." + name, [&](int attribute, const char* value) {
      if (attribute == kBarriers) kernel.barriers = At<uint8_t>(value);
      if (attribute == kMaxThreads) {
        kernel.launch_bound = At<int>(value) * At<int>(value, 1) * At<int>(value, 2);
      }
    });
    const auto shared = static_cast<int>(sections_[".nv.shared." + name].sh_size);
    kernel.static_shared_bytes = std::max(0, shared - (Sm() >= 90 ? kReservedSharedBytes : 0));
    return kernel;
  }

  const char* bytes_;
  Elf64_Ehdr header_;
  std::map<std::string, Elf64_Shdr> sections_;
};

// A file in memory that a child process inherits.
class SharedFile {
 public:
  SharedFile() = default;
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;
  ~SharedFile() { close(fd_); }

  int fd() const { return fd_; }
  std::string Path() const { return "/proc/self/fd/" + std::to_string(fd_); }
  std::string Read() const {
    std::ostringstream text;
    text << std::ifstream(Path()).rdbuf();
    return text.str();
  }

 private:
  int fd_ = memfd_create("fake-jit", 0);
};

bool Run(std::vector<std::string> command, const SharedFile& log) {
  std::vector<char*> arguments(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, log.fd(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log.fd(), STDERR_FILENO);
  pid_t child = 0;
  int status = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  return status == 0 && waitpid(child, &status, 0) == child && status == 0;
}

Program CompilePtx(const std::string& ptxas, int major, int minor, std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf") || text.find(".version") == std::string_view::npos) {
    return {CUDA_ERROR_INVALID_IMAGE};
  }
  const SharedFile source, cubin, log;
  std::ofstream(source.Path()) << text;
  // ptxas knows no 9.5: an invented GPU runs the code of its family.
  const std::string target =
      major == 9 ? "90a" : std::to_string((major * 10) + minor) + (major > 9 ? "a" : "");
  if (Run({ptxas, "-v", "-arch=sm_" + target, "-o", cubin.Path(), source.Path()}, log)) {
    return {CUDA_SUCCESS, log.Read(), "", Cubin(cubin.Read().data()).Kernels()};
  }
  std::string errors = log.Read();
  for (size_t at = 0; (at = errors.find(source.Path(), at)) != std::string::npos;) {
    errors.replace(at, source.Path().size(), "application ptx input");
  }
  const bool too_new = errors.find("Unsupported .version") != std::string::npos;
  return {too_new ? CUDA_ERROR_UNSUPPORTED_PTX_VERSION : CUDA_ERROR_INVALID_PTX, "", errors};
}

struct FatbinEntry {
  uint16_t kind;
  uint16_t version;
  uint32_t header_bytes;
  uint64_t payload_bytes;
  uint32_t compressed_bytes;
  uint64_t : 32;
  uint32_t code_version;
  int32_t sm;
  uint64_t : 64;
  uint64_t flags;
  uint64_t : 64;
  uint64_t plain_bytes;
};
static_assert(sizeof(FatbinEntry) == 64);

std::string Unpack(const char* at) {
  constexpr uint64_t kLz4 = 0x2000;
  constexpr uint64_t kZstd = 0x8000;
  const auto entry = At<FatbinEntry>(at);
  const char* payload = at + entry.header_bytes;
  if ((entry.flags & (kLz4 | kZstd)) == 0) return {payload, entry.payload_bytes};
  std::string plain(entry.plain_bytes, '\0');
  if ((entry.flags & kZstd) != 0) {
    ZSTD_decompress(plain.data(), plain.size(), payload, entry.compressed_bytes);
  } else {
    LZ4_decompress_safe(payload, plain.data(), static_cast<int>(entry.compressed_bytes),
                        static_cast<int>(plain.size()));
  }
  return plain;
}

// The newest cubin that fits, or else the newest PTX. Empty if there is neither.
std::string ChooseImage(const char* fatbin, int major, int minor) {
  constexpr int kPtx = 1;
  constexpr int kCubin = 2;
  std::map<std::pair<int, int>, const char*> fitting;
  const char* at = fatbin + At<uint16_t>(fatbin, 3);
  for (const char* end = at + At<uint64_t>(fatbin, 1); at < end;) {
    const auto entry = At<FatbinEntry>(at);
    const bool usable = entry.kind == kPtx || (entry.kind == kCubin && entry.sm / 10 == major);
    if (usable && entry.sm <= (major * 10) + minor) fitting[{entry.kind, entry.sm}] = at;
    at += entry.header_bytes + entry.payload_bytes;
  }
  return fitting.empty() ? "" : Unpack(fitting.rbegin()->second);
}

}  // namespace

Program Compile(const std::string& ptxas, int major, int minor, const char* image) {
  std::string chosen;
  if (std::strncmp(image, "\x50\xed\x55\xba", 4) == 0) {
    chosen = ChooseImage(image, major, minor);
    if (chosen.empty()) return {CUDA_ERROR_NO_BINARY_FOR_GPU};
    image = chosen.c_str();
  }
  if (std::strncmp(image, ELFMAG, SELFMAG) != 0) return CompilePtx(ptxas, major, minor, image);
  Cubin cubin(image);
  if (cubin.Sm() / 10 != major || cubin.Sm() % 10 > minor) return {CUDA_ERROR_NO_BINARY_FOR_GPU};
  return {.kernels = cubin.Kernels()};
}

}  // namespace launchgate::fakes
