// The launches that the monitor has been told of, so that a repeat costs only an increment.
#pragma once

#include <cstdint>

#include "lib/trace/records.h"

namespace launchgate::trace {

// All of a launch but its shape.
struct KernelKey {
  uint64_t handle = 0;
  uint64_t context = 0;
  uint32_t event = 0;
  uint32_t result = 0;
};

// Of a fixed size, and for one thread at a time.
class LaunchTable {
 public:
  // Makes an empty table with new counters. Returns their descriptor, which the caller closes, or
  // -1 if they could not be shared.
  int Open();
  void Close();

  // Null while the table is closed.
  Counters* counters() const { return counters_; }
  bool full() const;

  // Counts a launch, unless the monitor needs a record of it.
  bool Count(const KernelKey& kernel, const Shape& shape);

  // Has later launches like the record's counted, and sets its slots. The table is open and not
  // full.
  void Add(const KernelKey& kernel, Record* record);

 private:
  struct Entries;

  Entries* entries_ = nullptr;
  Counters* counters_ = nullptr;
};

}  // namespace launchgate::trace
