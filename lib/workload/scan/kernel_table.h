#pragma once

#include <deque>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "launchgate/v1/workload.pb.h"
#include "lib/base/mutex.h"
#include "lib/check/kernel_filter.h"

namespace launchgate {

// Holds each kernel name and each set of figures once, however many images and files have it.
// Safe from many threads.
class KernelTable {
 public:
  // Moves the kernels of `module` into the table, and lists them in `image`. Returns about how many
  // bytes that keeps.
  uint64_t Add(v1::ModuleFacts* module, v1::ImageFacts* image);

  // Moves a valid workload's names and figures into the table, and changes its parts' indices to
  // the table's.
  uint64_t AddAll(v1::Workload* workload);

  // Replaces the workload's names and figures with those that its parts refer to, in the order of
  // first use, and renumbers the parts' indices. The table is empty afterwards.
  void MoveTo(v1::Workload* workload);
  // The same, but the table stays as it is.
  void CopyTo(v1::Workload* workload) const;

  // Removes the names and figures that no image of the workload lists.
  static void DropUnused(v1::Workload* workload);

 private:
  // Strings by number.
  struct Strings {
    uint32_t Add(std::string text, uint64_t* kept_bytes);

    std::deque<std::string> texts;
    absl::flat_hash_map<std::string_view, uint32_t> numbers;
  };

  mutable Mutex mutex_;
  Strings names_ ABSL_GUARDED_BY(mutex_);
  // Serialised.
  Strings figures_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace launchgate
