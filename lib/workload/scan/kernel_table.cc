#include "lib/workload/scan/kernel_table.h"

#include <vector>

namespace launchgate {
namespace {

// The memory that the table takes for a string, beyond the characters.
constexpr uint64_t kStringOverheadBytes = 96;

// Renumbers indices in the order of first use, and tells `on_first_use` of each old one.
template <typename OnFirstUse>
class Renumbering {
 public:
  Renumbering(size_t count, OnFirstUse on_first_use)
      : numbers_(count, kUnused), on_first_use_(on_first_use) {}

  void Apply(google::protobuf::RepeatedField<uint32_t>* indices) {
    for (uint32_t& index : *indices) {
      if (numbers_[index] == kUnused) {
        numbers_[index] = used_++;
        on_first_use_(index);
      }
      index = numbers_[index];
    }
  }

 private:
  static constexpr uint32_t kUnused = UINT32_MAX;

  std::vector<uint32_t> numbers_;
  uint32_t used_ = 0;
  OnFirstUse on_first_use_;
};

}  // namespace

uint32_t KernelTable::Strings::Add(std::string text, uint64_t* kept_bytes) {
  *kept_bytes += sizeof(uint32_t);
  if (const auto found = numbers.find(text); found != numbers.end()) return found->second;
  *kept_bytes += text.size() + kStringOverheadBytes;
  const auto number = static_cast<uint32_t>(texts.size());
  numbers.emplace(texts.emplace_back(std::move(text)), number);
  return number;
}

uint64_t KernelTable::Add(v1::ModuleFacts* module, v1::ImageFacts* image) {
  std::vector<std::pair<std::string, std::string>> kernels;
  kernels.reserve(module->kernels_size());
  for (v1::KernelFacts& kernel : *module->mutable_kernels()) {
    std::string name = std::move(*kernel.mutable_name());
    kernel.clear_name();
    kernel.clear_demangled_name();
    kernels.emplace_back(std::move(name), kernel.SerializeAsString());
  }
  // Clear() would keep the kernels' memory for reuse.
  google::protobuf::RepeatedPtrField<v1::KernelFacts>().Swap(module->mutable_kernels());
  image->mutable_kernel_names()->Reserve(kernels.size());
  image->mutable_kernel_figures()->Reserve(kernels.size());
  uint64_t kept_bytes = 0;
  const MutexLock lock(mutex_);
  for (auto& [name, figures] : kernels) {
    image->add_kernel_names(names_.Add(std::move(name), &kept_bytes));
    image->add_kernel_figures(figures_.Add(std::move(figures), &kept_bytes));
  }
  return kept_bytes;
}

uint64_t KernelTable::Add(const v1::Workload& owner, v1::Part* part) {
  uint64_t kept_bytes = 0;
  ForEachImage(part, [&](v1::ImageFacts& image) {
    const MutexLock lock(mutex_);
    for (uint32_t& index : *image.mutable_kernel_names()) {
      index = names_.Add(owner.kernel_names(index), &kept_bytes);
    }
    for (uint32_t& index : *image.mutable_kernel_figures()) {
      index = figures_.Add(owner.kernel_figures(index).SerializeAsString(), &kept_bytes);
    }
  });
  return kept_bytes;
}

void KernelTable::DropUnused(v1::Workload* workload) {
  KernelTable table;
  for (v1::Part& part : *workload->mutable_parts()) table.Add(*workload, &part);
  table.MoveTo(workload);
}

void KernelTable::MoveTo(v1::Workload* workload) {
  workload->clear_kernel_names();
  workload->clear_kernel_figures();
  const MutexLock lock(mutex_);
  std::deque<std::string> all_names = std::exchange(names_, {}).texts;
  const std::deque<std::string> all_figures = std::exchange(figures_, {}).texts;
  Renumbering names(all_names.size(), [&](uint32_t index) {
    workload->add_kernel_names(std::move(all_names[index]));
  });
  Renumbering figures(all_figures.size(), [&](uint32_t index) {
    std::ignore = workload->add_kernel_figures()->ParseFromString(all_figures[index]);
  });
  for (v1::Part& part : *workload->mutable_parts()) {
    ForEachImage(&part, [&](v1::ImageFacts& image) {
      names.Apply(image.mutable_kernel_names());
      figures.Apply(image.mutable_kernel_figures());
    });
  }
}

}  // namespace launchgate
