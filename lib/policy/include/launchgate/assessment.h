// A launch and the answer to it as plain values. Making and assessing one allocates nothing, and
// this header needs only the standard library. launchgate/v1/launch.proto and verdict.proto say
// what the fields mean.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace launchgate {

// The enums of verdict.proto, declared without their values so that no Protobuf header is needed.
// NOLINTBEGIN(performance-enum-size): the generated code fixes the size.
namespace v1 {
enum Code : int;
enum Decision : int;
enum Scope : int;
}  // namespace v1
// NOLINTEND(performance-enum-size)

struct Dim3 {
  uint32_t x = 1;
  uint32_t y = 1;
  uint32_t z = 1;

  uint32_t& operator[](int axis) { return this->*kAxes[axis]; }
  uint32_t operator[](int axis) const { return this->*kAxes[axis]; }
  bool operator==(const Dim3&) const = default;

 private:
  static constexpr std::array kAxes = {&Dim3::x, &Dim3::y, &Dim3::z};
};

// No shape: for a cluster, and for a shape that a kernel or a contract does not require.
inline constexpr Dim3 kNoShape{0, 0, 0};

struct ContractSpec {
  Dim3 exact_block = kNoShape;
  Dim3 max_block = kNoShape;
  uint32_t rank = 0;
  uint64_t min_dynamic_shared_bytes = 0;
  uint64_t max_dynamic_shared_bytes = UINT64_MAX;
  uint64_t dynamic_shared_alignment = 0;
  Dim3 cluster = kNoShape;
  std::optional<bool> cooperative;
  bool coordinates_fit_32_bits = false;
  double min_occupancy = 0;
  std::optional<uint64_t> max_spill_bytes;
  uint32_t max_registers = UINT32_MAX;
  uint32_t max_local_bytes = UINT32_MAX;
};

struct LaunchSpec {
  Dim3 grid;
  Dim3 block;
  Dim3 cluster = kNoShape;
  uint64_t dynamic_shared_bytes = 0;
  bool shared_opt_in = false;
  // -1 is the driver's default.
  int32_t shared_carveout_percent = -1;
  bool non_portable_cluster = false;
  bool cooperative = false;
  // Major * 10 + minor; 0 for none.
  int min_compute_capability = 0;
  bool requires_tensor_cores = false;
  // 0 for the whole device.
  uint32_t sm_count = 0;
  uint64_t memory_budget_bytes = UINT64_MAX;
  // Major * 10 + minor; 0 for the node's own driver.
  int driver_cuda_version = 0;
  uint32_t tensor_memory_columns = 0;
  std::optional<ContractSpec> contract;
  // The driver may support a later CUDA than driver_cuda_version.
  bool driver_may_be_newer = false;
  std::optional<uint64_t> shared_limit_bytes;
  std::optional<uint64_t> known_spill_bytes;
};

// v1::DECISION_ADMIT, v1::DECISION_REJECT and v1::DECISION_UNKNOWN.
inline constexpr v1::Decision kAdmit{1};
inline constexpr v1::Decision kReject{2};
inline constexpr v1::Decision kUnknown{3};

// One broken rule.
struct Finding {
  v1::Code code;
  // For a rule that holds axis by axis.
  int axis;
  uint64_t requested;
  uint64_t limit;
};

struct Assessment {
  std::span<const Finding> findings() const { return {finding_slots.data(), finding_count}; }

  v1::Decision decision = kUnknown;
  // Both are static text, and empty where they do not apply.
  std::string_view unknown_reason;
  std::string_view driver_error;

  // HAZARD_STUB and HAZARD_GRID_SYNC: the driver may take the launch, and the work is not done.
  bool stub = false;
  bool grid_sync_fails = false;

  // The shapes that the driver goes by, which a kernel's directives can set.
  Dim3 block;
  Dim3 cluster = kNoShape;
  // Both saturate at 2^64 - 1.
  uint64_t grid_blocks = 0;
  uint64_t threads_per_block = 0;

  std::optional<uint32_t> blocks_per_sm;
  // Bit N is set for v1::Limiter N.
  uint32_t limiters = 0;
  std::optional<uint32_t> active_clusters;
  std::optional<uint64_t> resident_blocks;
  // The reservation of local memory, and the memory that there is for it and the globals.
  uint64_t local_bytes = 0;
  uint64_t available_bytes = 0;

  // More than all the rules can report together. Slots past the count are never read.
  size_t finding_count = 0;
  std::array<Finding, 56> finding_slots;
};

}  // namespace launchgate
