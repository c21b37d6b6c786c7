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

// Gives the workload the names and figures that its parts refer to, and renumbers the parts'
// indices.
void ListKernels(size_t name_count, absl::FunctionRef<std::string(uint32_t)> name_at,
                 const std::deque<std::string>& all_figures, v1::Workload* workload) {
  workload->clear_kernel_names();
  workload->clear_kernel_figures();
  Renumbering names(name_count,
                    [&](uint32_t index) { workload->add_kernel_names(name_at(index)); });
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

void KernelTable::DropUnused(v1::Workload* workload) {
  KernelTable table;
  table.AddAll(workload);
  table.MoveTo(workload);
}

uint64_t KernelTable::AddAll(v1::Workload* workload) {
  uint64_t kept_bytes = 0;
  std::vector<uint32_t> names;
  std::vector<uint32_t> figures;
  {
    const MutexLock lock(mutex_);
    for (std::string& name : *workload->mutable_kernel_names())
      names.push_back(names_.Add(std::move(name), &kept_bytes));
    for (const v1::KernelFacts& each : workload->kernel_figures())
      figures.push_back(figures_.Add(each.SerializeAsString(), &kept_bytes));
  }
  workload->clear_kernel_names();
  workload->clear_kernel_figures();
  for (v1::Part& part : *workload->mutable_parts()) {
    ForEachImage(&part, [&](v1::ImageFacts& image) {
      for (uint32_t& index : *image.mutable_kernel_names()) index = names[index];
      for (uint32_t& index : *image.mutable_kernel_figures()) index = figures[index];
      kept_bytes += 2 * sizeof(uint32_t) * image.kernel_names_size();
    });
  }
  return kept_bytes;
}

void KernelTable::MoveTo(v1::Workload* workload) {
  const MutexLock lock(mutex_);
  std::deque<std::string> names = std::exchange(names_, {}).texts;
  ListKernels(
      names.size(), [&](uint32_t index) { return std::move(names[index]); },
      std::exchange(figures_, {}).texts, workload);
}

void KernelTable::CopyTo(v1::Workload* workload) const {
  const MutexLock lock(mutex_);
  const auto copy_name = [this](uint32_t index)
                             ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return names_.texts[index]; };
  ListKernels(names_.texts.size(), copy_name, figures_.texts, workload);
}

}  // namespace launchgate
