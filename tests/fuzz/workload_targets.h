// As targets.h, for what reads and judges a whole workload.
#pragma once

#include <sys/mman.h>

#include <string_view>

#include "absl/strings/str_cat.h"
#include "launchgate/cache/v1/layer.pb.h"
#include "launchgate/check_workload.h"
#include "launchgate/scan.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/check/check.h"
#include "lib/check/kernel_filter.h"
#include "lib/device/profiles.h"
#include "lib/module/demangle.h"
#include "lib/workload/image/loader_path.h"
#include "lib/workload/image/root_image.h"
#include "lib/workload/image/squashfs_reader.h"
#include "lib/workload/scan/collector.h"
#include "lib/workload/scan/layer_entry.h"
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

// An image's own text, which is read as each kind of document, and then judged with a libcuda.
inline bool image(std::string_view input) {
  const std::string text(input);
  ParseDockerManifest(text);
  DigestInName(text);
  if (const auto manifest = ParseManifest(text);
      manifest.ok() && manifest->layers.size() > kMostLayers)
    return false;
  Files files;
  for (const char* path : {"etc/ld.so.conf", "etc/ld.so.conf.d/a.conf", "etc/environment",
                           ".singularity.d/env/a.sh"}) {
    files[path] = std::make_shared<const Content>(Content{.text = text});
  }
  v1::Libcuda libcuda;
  libcuda.set_version("575.57.08");
  files["usr/local/cuda/compat/libcuda.so.1"] =
      std::make_shared<const Content>(Content{.libcuda = std::make_shared<v1::Libcuda>(libcuda)});
  files["opt"] = std::make_shared<const Content>(Content{.link_target = text.substr(0, 4096)});
  v1::Workload workload;
  workload.add_parts()->set_container_image(0);
  v1::ContainerImage& facts = *workload.add_container_images() = ImageOfRoot({}, files).facts;
  if (const auto config = ParseImageConfig(text); config.ok()) SetConfig(*config, &facts);
  FindLibcudas(files, &facts);
  v1::CheckOptions options;
  options.set_runtime(
      static_cast<v1::ContainerRuntime>(text.size() % v1::ContainerRuntime_ARRAYSIZE));
  options.mutable_launch()->set_driver_cuda_version("570.86");
  options.add_environment("NVIDIA_REQUIRE_ANY=" + Printable(text, 200));
  const auto response = CheckFacts(workload, options, SomeGpus());
  return response.ok() &&
         v1::CheckWorkloadResponse().ParseFromString(response->SerializeAsString());
}

// What unsquashfs may write.
inline bool listing(std::string_view input) {
  Budget budget({});
  uint64_t left = input.size();
  PseudoFileReader reader([&] { return std::exchange(input, {}); }, budget);
  for (auto member = reader.Next(); member.ok() && member->has_value(); member = reader.Next()) {
    const size_t size = reader.Read().value_or("").size();
    if (size > std::min(left, (*member)->size.value_or(0))) return false;
    left -= size;
  }
  return true;
}

// An entry of the layer cache, whose checksum holds.
inline bool entry(std::string_view input) {
  const ScanOptions options;
  ScanContext context(options);
  cache::v1::Layer parsed;
  std::ignore = parsed.ParseFromString(input);
  const auto layer = ReadLayerEntry(parsed.key(), input, context.kernels, context.budget);
  if (layer == nullptr) return true;
  Collector collector(context);
  collector.AddFile("layer", *layer).IgnoreError();
  const auto response = CheckFacts(collector.Finish().facts, {}, SomeGpus());
  return response.ok() || absl::IsInvalidArgument(response.status());
}

inline bool name(std::string_view input) {
  const std::string demangled = Demangle(std::string(input));
  return QualifiedName(std::string(input)).size() <= std::max<size_t>(input.size(), 512) &&
         demangled.size() < 1 << 19 && utf8_range::IsStructurallyValid(demangled);
}

}  // namespace launchgate::fuzz
