#include "lib/cuda/probe.h"

#include <array>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "lib/base/architectures.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

absl::Status QueryIdentity(const Driver& driver, CUdevice device, v1::CudaDeviceCaps* caps) {
  std::array<char, 257> name{};
  CUuuid uuid{};
  ABSL_RETURN_IF_ERROR(LG_CUDA(driver, cuDeviceGetName, name.data(), name.size() - 1, device));
  ABSL_RETURN_IF_ERROR(LG_CUDA(driver, cuDeviceGetUuid, &uuid, device));
  SetIdentity(name.data(), uuid, caps);
  return absl::OkStatus();
}

}  // namespace

void SetIdentity(std::string_view name, const CUuuid& uuid, v1::CudaDeviceCaps* caps) {
  caps->set_name(Printable(name));
  // The driver names an instance "NVIDIA H100 80GB HBM3 MIG 1g.10gb".
  caps->set_mig(absl::StrContains(caps->name(), " MIG "));
  std::string hex = absl::BytesToHexString({uuid.bytes, sizeof uuid.bytes});
  for (const size_t dash : {20, 16, 12, 8}) hex.insert(dash, "-");
  caps->set_uuid(absl::StrCat(caps->mig() ? "MIG-" : "GPU-", hex));
}

void SetAttributes(const AttributeValues& values, v1::CudaDeviceCaps* caps) {
  size_t next = 0;
#define LAUNCHGATE_SET(attribute, method) caps->method(values[next++]);
  LAUNCHGATE_DEVICE_ATTRIBUTES(LAUNCHGATE_SET)
#undef LAUNCHGATE_SET
  // No attribute reports this. It is the same on every GPU since compute capability 3.5.
  caps->set_registers_per_thread(kMaxRegistersPerThread);
}

absl::StatusOr<std::vector<std::string>> ListGpus(const Driver& driver) {
  int count = 0;
  ABSL_RETURN_IF_ERROR(LG_CUDA(driver, cuDeviceGetCount, &count));
  if (count <= 0) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the driver reports zero devices, so there is no ordinal 0 (CUDA_ERROR_NO_DEVICE). ",
        kNoGpuAdvice));
  }
  std::vector<std::string> uuids;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    CUdevice device = 0;
    v1::CudaDeviceCaps caps;
    absl::Status status = LG_CUDA(driver, cuDeviceGet, &device, ordinal);
    if (status.ok()) status = QueryIdentity(driver, device, &caps);
    ABSL_RETURN_IF_ERROR(WithPrefix(absl::StrCat("ordinal ", ordinal), status));
    uuids.push_back(caps.uuid());
  }
  return uuids;
}

absl::StatusOr<v1::ComputeMode> QueryComputeMode(const Driver& driver, CUdevice device) {
  int mode = 0;
  ABSL_RETURN_IF_ERROR(
      LG_CUDA(driver, cuDeviceGetAttribute, &mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, device));
  if (mode == CU_COMPUTEMODE_DEFAULT) return v1::COMPUTE_MODE_DEFAULT;
  return mode == CU_COMPUTEMODE_PROHIBITED ? v1::COMPUTE_MODE_PROHIBITED
                                           : v1::COMPUTE_MODE_EXCLUSIVE_PROCESS;
}

absl::StatusOr<v1::CudaDeviceCaps> QueryCaps(const Driver& driver, CUdevice device) {
  v1::CudaDeviceCaps caps;
  ABSL_RETURN_IF_ERROR(QueryIdentity(driver, device, &caps));
  std::array<char, 33> pci{};
  size_t memory = 0;
  ABSL_RETURN_IF_ERROR(LG_CUDA(driver, cuDeviceGetPCIBusId, pci.data(), pci.size() - 1, device));
  ABSL_RETURN_IF_ERROR(LG_CUDA(driver, cuDeviceTotalMem, &memory, device));
  ABSL_ASSIGN_OR_RETURN(const v1::ComputeMode mode, QueryComputeMode(driver, device));
  caps.set_pci_address(Printable(pci.data()));
  caps.set_total_memory_bytes(memory);
  caps.set_compute_mode(mode);
  caps.set_driver_cuda_version(driver.cuda_version);
  AttributeValues values{};
  for (size_t i = 0; i < values.size(); ++i) {
    const CUresult result = driver.cuDeviceGetAttribute(&values[i], kDeviceAttributes[i], device);
    // Driver 535 does not know this attribute.
    if (result == CUDA_ERROR_INVALID_VALUE &&
        kDeviceAttributes[i] == CU_DEVICE_ATTRIBUTE_MPS_ENABLED) {
      continue;
    }
    ABSL_RETURN_IF_ERROR(driver.Check(result, "cuDeviceGetAttribute"));
  }
  SetAttributes(values, &caps);
  return caps;
}

}  // namespace launchgate
