#include "lib/trace/image.h"

#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>

namespace launchgate::trace {
namespace {

constexpr uint32_t kFatbinMagic = 0xba55ed50;
// The runtime passes a wrapper, which has the fatbin's address at byte 8.
constexpr uint32_t kWrapperMagic = 0x466243b1;
constexpr size_t kLargestImage = size_t{1} << 30;
constexpr size_t kSmallestPage = 4096;

template <typename Value>
Value At(const char* bytes, size_t offset) {
  Value value;
  std::memcpy(static_cast<void*>(&value), bytes + offset, sizeof value);
  return value;
}

// Stops at the first byte that differs, so it does not read past the end of a short string.
bool StartsWith(const char* bytes, uint32_t magic) {
  return std::strncmp(bytes, reinterpret_cast<const char*>(&magic), sizeof magic) == 0;
}

// Returns an ELF image's size. Sections are read only if the driver loaded the image, since a bad
// offset could crash the job.
size_t SizeOfElf(const char* bytes, bool loaded) {
  const auto header = At<Elf64_Ehdr>(bytes, 0);
  const auto section = [&](size_t i) {
    return At<Elf64_Shdr>(bytes, header.e_shoff + i * header.e_shentsize);
  };
  const size_t sections = header.e_shnum == 0 && loaded ? section(0).sh_size : header.e_shnum;
  size_t size = std::max(header.e_shoff + sections * header.e_shentsize,
                         header.e_phoff + size_t{header.e_phnum} * header.e_phentsize);
  for (size_t i = 0; loaded && i < sections; ++i) {
    const Elf64_Shdr each = section(i);
    if (each.sh_type == SHT_PROGBITS) size = std::max(size, each.sh_offset + each.sh_size);
  }
  return size;
}

size_t SizeOf(const char* bytes, CUresult result) {
  if (StartsWith(bytes, kFatbinMagic)) return At<uint16_t>(bytes, 6) + At<uint64_t>(bytes, 8);
  if (std::strncmp(bytes, ELFMAG, SELFMAG) == 0) return SizeOfElf(bytes, result == CUDA_SUCCESS);
  // PTX ends at a NUL. An invalid image may have none, so stop at the end of its page.
  return strnlen(bytes, result == CUDA_ERROR_INVALID_IMAGE
                            ? kSmallestPage - reinterpret_cast<uintptr_t>(bytes) % kSmallestPage
                            : kLargestImage);
}

// The place of an address in a program's or a library's file.
struct Place {
  uintptr_t address = 0;
  const char* path = nullptr;
  uint64_t offset = 0;
  bool writable = false;
};

Place FindPlace(const void* address) {
  Place place{reinterpret_cast<uintptr_t>(address)};
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* data) {
        Place& place = *static_cast<Place*>(data);
        for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
          const uintptr_t within = place.address - object->dlpi_addr - segment.p_vaddr;
          if (segment.p_type != PT_LOAD || within >= segment.p_filesz) continue;
          place.path = *object->dlpi_name != '\0' ? object->dlpi_name : "/proc/self/exe";
          place.offset = segment.p_offset + within;
          place.writable = (segment.p_flags & PF_W) != 0;
          return 1;
        }
        return 0;
      },
      &place);
  return place;
}

int Open(const char* path) {
  return path != nullptr ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
}

// Whether the file has the start of `bytes` at `offset`. A loaded file may since have been
// replaced.
bool FileHolds(int fd, uint64_t offset, std::string_view bytes) {
  std::array<char, 512> head{};
  const size_t size = std::min(head.size(), bytes.size());
  return pread(fd, head.data(), size, static_cast<off_t>(offset)) == static_cast<ssize_t>(size) &&
         std::memcmp(head.data(), bytes.data(), size) == 0;
}

}  // namespace

Image::Image(const void* address, const void* caller, CUresult result) {
  const auto* start = static_cast<const char*>(address);
  through_runtime = start != nullptr && StartsWith(start, kWrapperMagic);
  if (through_runtime) start = At<const char*>(start, 8);
  if (start == nullptr) return;
  if (const size_t size = SizeOf(start, result); size < kLargestImage) bytes = {start, size};
  Locate(start, caller);
}

Image::Image(std::string_view image, const void* caller) {
  if (image.size() < kLargestImage) bytes = image;
  Locate(std::to_address(image.begin()), caller);
}

void Image::Locate(const char* start, const void* caller) {
  const Place place = FindPlace(start);
  fd = Open(place.path != nullptr ? place.path : FindPlace(caller).path);
  if (place.path == nullptr) return;
  origin = Origin::kBinaryData;
  if (place.writable || !StartsWith(start, kFatbinMagic) || !FileHolds(fd, place.offset, bytes)) {
    return;
  }
  origin = Origin::kBinary;
  file_offset = place.offset;
  bytes = {};
}

Image::Image(const char* path) : origin(Origin::kFile), fd(Open(path)) {
  struct stat status{};
  if (fstat(fd, &status) != 0 || static_cast<size_t>(status.st_size) >= kLargestImage) return;
  const void* mapped = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
  if (mapped != MAP_FAILED) bytes = {static_cast<const char*>(mapped), size_t(status.st_size)};
}

const char* BinaryOf(const void* address) { return FindPlace(address).path; }

Image::~Image() {
  if (origin == Origin::kFile && !bytes.empty()) {
    munmap(const_cast<char*>(bytes.data()), bytes.size());
  }
  if (fd >= 0) close(fd);
}

}  // namespace launchgate::trace
