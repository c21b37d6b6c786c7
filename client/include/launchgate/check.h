/* liblaunchgate_check: judges a kernel's launches in the caller's process, by the daemon's rules.
 * It needs only the C library. docs/c-library.md is its manual.
 *
 * Fetch a blob with the PrepareKernel RPC, open it once, and check each launch. Every function but
 * launchgate_kernel_close is safe from many threads on one kernel. Only launchgate_kernel_open
 * allocates, and none takes a lock. Every string that is returned is static. */
#ifndef LAUNCHGATE_CHECK_H_
#define LAUNCHGATE_CHECK_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(performance-enum-size): C has no other size. */

/* What launchgate_kernel_open returns. */
typedef enum launchgate_status {
  LAUNCHGATE_OK = 0,
  LAUNCHGATE_NOT_A_BLOB = 1,
  LAUNCHGATE_BLOB_DAMAGED = 2,
  /* From a later daemon. Upgrade this library, and use the Admit RPC until then. */
  LAUNCHGATE_BLOB_TOO_NEW = 3,
  LAUNCHGATE_OUT_OF_MEMORY = 4
} launchgate_status;

/* The numbers of this and the next are those of verdict.proto. */
typedef enum launchgate_decision {
  /* No verdict: it is no launch at all, and the daemon would say INVALID_ARGUMENT. */
  LAUNCHGATE_INVALID = 0,
  LAUNCHGATE_ADMIT = 1,
  LAUNCHGATE_REJECT = 2,
  LAUNCHGATE_UNKNOWN = 3
} launchgate_decision;

typedef enum launchgate_scope {
  LAUNCHGATE_SCOPE_ANY_GPU = 1,
  LAUNCHGATE_SCOPE_THIS_GPU = 2,
  LAUNCHGATE_SCOPE_NOW = 3
} launchgate_scope;

/* NOLINTEND(performance-enum-size) */

/* In a 64-bit field: the value is not given, or not known. */
#define LAUNCHGATE_UNSET UINT64_MAX
#define LAUNCHGATE_MAX_VIOLATIONS 56

/* One kernel on one device. */
typedef struct launchgate_kernel launchgate_kernel;

/* Contract of launch.proto, which says what the fields mean. Start with launchgate_contract_init.
 */
typedef struct launchgate_contract {
  uint32_t struct_size;
  /* Each of the three shapes is 0, 0, 0 for none. */
  uint32_t exact_block[3];
  uint32_t max_block[3];
  uint32_t cluster[3];
  uint32_t rank;
  /* 1 or 0; -1 for either. */
  int32_t cooperative;
  /* Make the two equal for an exact size. */
  uint64_t min_dynamic_shared_bytes;
  uint64_t max_dynamic_shared_bytes;
  uint64_t dynamic_shared_alignment;
  uint64_t max_spill_bytes;
  uint64_t max_registers;
  uint64_t max_local_bytes;
  double min_occupancy;
  bool coordinates_fit_32_bits;
} launchgate_contract;

/* Launch of launch.proto, which says what the fields mean. Start with launchgate_launch_init. */
typedef struct launchgate_launch {
  uint32_t struct_size;
  /* As for cuLaunchKernel, an axis that is not used is 1. */
  uint32_t grid[3];
  uint32_t block[3];
  /* 0, 0, 0 for none. */
  uint32_t cluster[3];
  uint64_t dynamic_shared_bytes;
  bool shared_opt_in;
  bool non_portable_cluster;
  bool cooperative;
  bool requires_tensor_cores;
  /* -1 for the driver's default. */
  int32_t shared_carveout_percent;
  /* 0 leaves each of these five out. Versions are major * 10 + minor: 90, 124. */
  uint32_t sm_count;
  uint32_t tensor_memory_columns;
  uint32_t min_compute_capability;
  uint32_t driver_cuda_version;
  /* In place of driver_cuda_version: the first number of the job's driver, such as 535. */
  uint32_t driver_branch;
  /* LAUNCHGATE_UNSET leaves each of these three out. */
  uint64_t memory_budget_bytes;
  uint64_t shared_limit_bytes;
  uint64_t known_spill_bytes;
  /* May be null. */
  const launchgate_contract* contract;
} launchgate_launch;

typedef struct launchgate_violation {
  /* A Code of verdict.proto. launchgate_code_name gives its name. */
  int32_t code;
  launchgate_scope scope;
  /* 0, 1 or 2, for a rule that holds axis by axis. */
  int32_t axis;
  /* Both are 0 where the rule has no figures. */
  uint64_t requested;
  uint64_t limit;
} launchgate_violation;

/* Its layout is fixed for as long as the library's soname is. */
typedef struct launchgate_result {
  launchgate_decision decision;
  /* HAZARD_STUB and HAZARD_GRID_SYNC: the driver may take the launch, and the work is not done. */
  bool stub;
  bool grid_sync_fails;
  /* Why the launch is unknown or invalid, and what the driver would return. "" where none. */
  const char* reason;
  const char* driver_error;
  /* LAUNCHGATE_UNSET where the figure is not known, or does not apply. */
  uint64_t blocks_per_sm;
  uint64_t active_clusters;
  uint64_t resident_blocks;
  /* Violations past the count are not written. */
  size_t violation_count;
  launchgate_violation violations[LAUNCHGATE_MAX_VIOLATIONS];
} launchgate_result;

/* Keeps nothing of `blob`. On any failure, *kernel is null. */
launchgate_status launchgate_kernel_open(const void* blob, size_t size, launchgate_kernel** kernel);
/* Takes null too. */
void launchgate_kernel_close(launchgate_kernel* kernel);

/* One thread in one block, and a contract that asks for nothing. `size` is the struct's sizeof,
 * by which a later library knows which fields the caller has. */
void launchgate_launch_init(launchgate_launch* launch, size_t size);
void launchgate_contract_init(launchgate_contract* contract, size_t size);

/* True only for an admit. `result` may be null. A null or stale `kernel` gives unknown. */
bool launchgate_check(const launchgate_kernel* kernel, const launchgate_launch* launch,
                      launchgate_result* result);

/* Takes what WatchDevices or GetDevice now says of the kernel's device: its `generation`, and its
 * `free_memory_bytes` or LAUNCHGATE_UNSET. Another generation than the blob's makes the kernel
 * stale for good. Returns launchgate_kernel_is_valid. */
bool launchgate_kernel_update(launchgate_kernel* kernel, uint64_t generation,
                              uint64_t free_memory_bytes);
/* Makes it stale. Call it when the watch stream ends, or the device is no longer listed. */
void launchgate_kernel_invalidate(launchgate_kernel* kernel);
/* False once it is stale: fetch a new blob. */
bool launchgate_kernel_is_valid(const launchgate_kernel* kernel);

const char* launchgate_status_text(launchgate_status status);
/* Such as "CODE_GRID_DIM"; "CODE_UNSPECIFIED" for a number that is no code. */
const char* launchgate_code_name(int32_t code);

#ifdef __cplusplus
}
#endif

#endif /* LAUNCHGATE_CHECK_H_ */
