#include "launchgate/check.h"

#include <atomic>
#include <cstdlib>
#include <memory>

#include "client/c/launch.h"
#include "lib/policy/assess/blob.h"
#include "lib/policy/assess/prepared_model.h"
#include "lib/policy/assess/rules.h"
#include "lib/policy/assess/scope.h"

// One allocation holds this and, after it, the model's cluster table.
struct launchgate_kernel {
  explicit launchgate_kernel(const launchgate::BlobContents& blob)
      : generation(blob.generation),
        free_bytes(blob.free_bytes.value_or(LAUNCHGATE_UNSET)),
        prepared({blob.device, blob.module, blob.kernel}) {}

  const uint64_t generation;
  std::atomic<bool> valid = true;
  std::atomic<uint64_t> free_bytes;
  const launchgate::PreparedModel prepared;
};

namespace launchgate {
namespace {

static_assert(LAUNCHGATE_MAX_VIOLATIONS == std::tuple_size_v<decltype(Assessment::finding_slots)>);
static_assert(LAUNCHGATE_UNSET == PreparedModel::kNoReading);
static_assert(std::atomic<uint64_t>::is_always_lock_free);
static_assert(std::is_trivially_destructible_v<launchgate_kernel>);

// Real blobs have under 1 KiB. This bounds what is allocated for bytes that are none.
constexpr size_t kMostBlobBytes = 16 << 20;

launchgate_status StatusOf(BlobError error) {
  switch (error) {
    case BlobError::kNone:
      return LAUNCHGATE_OK;
    case BlobError::kNotABlob:
      return LAUNCHGATE_NOT_A_BLOB;
    case BlobError::kTooNew:
      return LAUNCHGATE_BLOB_TOO_NEW;
    case BlobError::kDamaged:
      break;
  }
  return LAUNCHGATE_BLOB_DAMAGED;
}

// The rules' texts are string literals, so each ends in a zero.
const char* CString(std::string_view literal) { return literal.empty() ? "" : literal.data(); }

void WriteFigures(const Assessment& assessment, launchgate_result* result) {
  result->decision = static_cast<launchgate_decision>(assessment.decision);
  result->stub = assessment.stub;
  result->grid_sync_fails = assessment.grid_sync_fails;
  result->reason = CString(assessment.unknown_reason);
  result->driver_error = CString(assessment.driver_error);
  const auto figure = [](const auto& known) -> uint64_t {
    return known.has_value() ? *known : LAUNCHGATE_UNSET;
  };
  result->blocks_per_sm = figure(assessment.blocks_per_sm);
  result->active_clusters = figure(assessment.active_clusters);
  result->resident_blocks = figure(assessment.resident_blocks);
  result->violation_count = assessment.finding_count;
}

bool NotJudged(launchgate_decision decision, std::string_view reason, launchgate_result* result) {
  if (result == nullptr) return false;
  Assessment nothing;
  nothing.unknown_reason = reason;
  WriteFigures(nothing, result);
  result->decision = decision;
  return false;
}

// This and CheckClusters are not inlined, so that a plain admit does not pay for their stack
// frames.
[[gnu::noinline]] bool CheckEveryRule(const launchgate_kernel* kernel,
                                      const launchgate_launch* launch, launchgate_result* result) {
  LaunchSpec spec;
  const std::string_view fault =
      launch != nullptr ? ReadLaunch(*launch, &spec) : "the launch is null";
  if (!fault.empty()) return NotJudged(LAUNCHGATE_INVALID, fault, result);
  if (kernel == nullptr) return NotJudged(LAUNCHGATE_UNKNOWN, "no blob was opened", result);
  if (!kernel->valid) return NotJudged(LAUNCHGATE_UNKNOWN, kStaleReason, result);
  const Assessment assessment = kernel->prepared.ApplyEveryRule(spec, kernel->free_bytes);
  if (result != nullptr) {
    WriteFigures(assessment, result);
    launchgate_violation* next = result->violations;
    for (const Finding& finding : assessment.findings()) {
      const auto scope =
          static_cast<launchgate_scope>(ScopeOf(kernel->prepared.model(), spec, finding));
      *next++ = {finding.code, scope, finding.axis, finding.requested, finding.limit};
    }
  }
  return assessment.decision == kAdmit;
}

[[gnu::always_inline]] inline bool Conclude(const PlainAdmit& admit,
                                            const launchgate_kernel* kernel,
                                            const launchgate_launch* launch,
                                            launchgate_result* result) {
  if (admit.resident_blocks == 0) return CheckEveryRule(kernel, launch, result);
  if (result == nullptr) return true;
  const KernelTraits& traits = kernel->prepared.model().kernel;
  result->decision = LAUNCHGATE_ADMIT;
  result->stub = traits.is_stub;
  result->grid_sync_fails = traits.syncs_grid && !launch->cooperative;
  result->reason = result->driver_error = "";
  result->blocks_per_sm = admit.occupancy.blocks;
  result->active_clusters = admit.active_clusters != 0 ? admit.active_clusters : LAUNCHGATE_UNSET;
  result->resident_blocks = admit.resident_blocks;
  result->violation_count = 0;
  return true;
}

[[gnu::noinline]] bool CheckClusters(const launchgate_kernel* kernel,
                                     const launchgate_launch* launch, launchgate_result* result) {
  return Conclude(kernel->prepared.AdmitClusters(PlainPartOf(*launch), ShapeOf(launch->cluster),
                                                 kernel->free_bytes),
                  kernel, launch, result);
}

}  // namespace
}  // namespace launchgate

launchgate_status launchgate_kernel_open(const void* blob, size_t size,
                                         launchgate_kernel** kernel) {
  using Row = std::span<const int32_t>;
  *kernel = nullptr;
  if (blob == nullptr || size > launchgate::kMostBlobBytes) return LAUNCHGATE_NOT_A_BLOB;
  const size_t length = launchgate::ClusterTableRoom::LengthFor(size);
  auto* memory = static_cast<launchgate_kernel*>(
      std::malloc(sizeof(launchgate_kernel) + length * (sizeof(Row) + sizeof(int32_t))));
  if (memory == nullptr) return LAUNCHGATE_OUT_OF_MEMORY;
  auto* rows = reinterpret_cast<Row*>(memory + 1);
  auto* cells = reinterpret_cast<int32_t*>(rows + length);
  launchgate::BlobContents contents;
  const launchgate_status status = launchgate::StatusOf(launchgate::ReadBlob(
      {static_cast<const char*>(blob), size}, {{rows, length}, {cells, length}}, &contents));
  if (status == LAUNCHGATE_OK) {
    *kernel = std::construct_at(memory, contents);
  } else {
    std::free(memory);
  }
  return status;
}

void launchgate_kernel_close(launchgate_kernel* kernel) { std::free(kernel); }

bool launchgate_check(const launchgate_kernel* kernel, const launchgate_launch* launch,
                      launchgate_result* result) {
  if (kernel == nullptr || launch == nullptr || !kernel->valid || !launchgate::IsPlain(*launch)) {
    return launchgate::CheckEveryRule(kernel, launch, result);
  }
  if (!launchgate::IsNoShape(launchgate::ShapeOf(launch->cluster))) {
    return launchgate::CheckClusters(kernel, launch, result);
  }
  const uint64_t free_bytes = kernel->free_bytes.load(std::memory_order_relaxed);
  return launchgate::Conclude(
      kernel->prepared.AdmitPlain(launchgate::PlainPartOf(*launch), free_bytes), kernel, launch,
      result);
}

bool launchgate_kernel_update(launchgate_kernel* kernel, uint64_t generation,
                              uint64_t free_memory_bytes) {
  if (kernel == nullptr) return false;
  if (generation == kernel->generation) {
    kernel->free_bytes = free_memory_bytes;
  } else {
    kernel->valid = false;
  }
  return kernel->valid;
}

void launchgate_kernel_invalidate(launchgate_kernel* kernel) {
  if (kernel != nullptr) kernel->valid = false;
}

bool launchgate_kernel_is_valid(const launchgate_kernel* kernel) {
  return kernel != nullptr && kernel->valid;
}

const char* launchgate_status_text(launchgate_status status) {
  switch (status) {
    case LAUNCHGATE_OK:
      return "no error";
    case LAUNCHGATE_NOT_A_BLOB:
      return "the bytes are not a blob from PrepareKernel";
    case LAUNCHGATE_BLOB_DAMAGED:
      return "the blob is damaged or cut short";
    case LAUNCHGATE_BLOB_TOO_NEW:
      return "the blob is of a later version than this liblaunchgate_check reads";
    case LAUNCHGATE_OUT_OF_MEMORY:
      return "out of memory";
  }
  return "no status of liblaunchgate_check";
}

const char* launchgate_code_name(int32_t code) {
  static constexpr std::array kNames = {
      "CODE_UNSPECIFIED",
#define RULE(name, ...) "CODE_" #name,
#include "lib/policy/assess/rules.inc"
#undef RULE
  };
  return kNames[static_cast<uint32_t>(code) < kNames.size() ? code : 0];
}
