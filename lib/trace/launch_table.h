// The launches that the monitor has been told of, so that a repeat costs only an increment.
#pragma once

#include <cstdint>

#include "lib/trace/records.h"

namespace launchgate::trace {

// Identifies a launch, apart from its shape.
struct KernelKey {
  uint64_t handle = 0;
  uint64_t context = 0;
  uint32_t event = 0;
  uint32_t result = 0;
};

// A fixed-size table of launches and their shared counters. Not thread-safe.
class LaunchTable {
 public:
  // Makes an empty table with new counters. Returns their descriptor, which the caller closes, or
  // -1 if they could not be shared.
  int Open();
  void Close();

  // Null while the table is closed.
  Counters* counters() const { return counters_; }
  bool full() const;

  // Counts a launch that the table covers. Returns false if the caller must send a record instead.
  bool Count(const KernelKey& kernel, const Shape& shape);

  // Adds the record's launch, so that Count() counts its repeats, and sets the record's slots. The
  // table must be open and not full, and Count() must not cover the launch.
  void Add(const KernelKey& kernel, Record* record);

  void CountGraphLaunch(CUresult result);

 private:
  struct Entries;

  uint32_t Find(const KernelKey& kernel, const Shape& shape);
  // Counts a launch of a kernel that has had too many shapes.
  bool CountOverflow(const KernelKey& kernel, const Shape& shape);
  // Notes a call as the latest launch of its slot, or as the latest failure.
  void NoteLatest(const KernelKey& kernel, const Shape& shape, bool is_overflow, uint32_t slot);

  Entries* entries_ = nullptr;
  Counters* counters_ = nullptr;
};

}  // namespace launchgate::trace
