// As targets.h, for what reads and judges a whole workload.
#pragma once

#include <sys/mman.h>

#include <string_view>

#include "absl/strings/str_cat.h"
#include "launchgate/check_workload.h"
#include "launchgate/scan.h"
#include "lib/base/file.h"
#include "lib/check/check.h"
#include "lib/check/kernel_filter.h"
#include "lib/device/profiles.h"
#include "lib/module/demangle.h"
#include "utf8_validity.h"

namespace launchgate::fuzz {

inline const std::vector<v1::Device>& SomeGpus() {
  static const std::vector<v1::Device> kGpus = LoadProfiles({"t4", "h200", "jetson-orin"}).value();
  return kGpus;
}

// Any file: host binaries, archives, images, Triton's metadata and saved workloads.
inline bool scan(std::string_view input) {
  const Fd file(memfd_create("input", MFD_CLOEXEC));
  if (!WriteAll(file.get(), input).ok()) return false;
  const ScanLimits limits{.entries = 1000, .expanded_bytes = 16 << 20, .image_bytes = 1 << 20};
  const absl::StatusOr<v1::Workload> workload =
      ScanWorkload({absl::StrCat("/proc/self/fd/", file.get())}, {.limits = limits});
  if (!workload.ok()) return !workload.status().message().empty();
  // Parsing fails if any text is not UTF-8.
  const auto report = CheckWorkload(*workload, {.devices = {.devices = SomeGpus()}});
  return report.ok() && v1::CheckReport().ParseFromString(report->SerializeAsString());
}

// What a caller can send to the daemon.
inline bool request(std::string_view input) {
  v1::CheckWorkloadRequest parsed;
  if (!parsed.ParseFromString(input)) return true;
  const auto response = CheckFacts(parsed.workload(), parsed.options(), SomeGpus());
  if (!response.ok()) return absl::IsInvalidArgument(response.status());
  return v1::CheckWorkloadResponse().ParseFromString(response->SerializeAsString());
}

inline bool name(std::string_view input) {
  const std::string demangled = Demangle(std::string(input));
  return QualifiedName(std::string(input)).size() <= std::max<size_t>(input.size(), 512) &&
         demangled.size() < 1 << 19 && utf8_range::IsStructurallyValid(demangled);
}

}  // namespace launchgate::fuzz
