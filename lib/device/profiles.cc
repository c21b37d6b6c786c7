#include "lib/device/profiles.h"

#include <filesystem>

#include "absl/base/no_destructor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "google/protobuf/io/tokenizer.h"
#include "google/protobuf/json/json.h"
#include "google/protobuf/text_format.h"
#include "launchgate/v1/requests.pb.h"
#include "lib/base/architectures.h"
#include "lib/base/capability.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/base/text_file.h"
#include "lib/device/caps.h"

namespace launchgate {
namespace {

// builtin_profiles.txtpb, as a raw string.
constexpr std::string_view kBuiltIn =
#include "builtin_profiles.inc"
    ;

constexpr uint64_t kMaxProfileBytes = 16 << 20;

class FirstError : public google::protobuf::io::ErrorCollector {
 public:
  void RecordError(int line, int /*column*/, std::string_view message) override {
    status.Update(absl::InvalidArgumentError(absl::StrCat("line ", line + 1, ": ", message)));
  }

  absl::Status status;
};

absl::StatusOr<v1::ListDevicesResponse> Parse(std::string_view text) {
  v1::ListDevicesResponse file;
  FirstError error;
  if (absl::StripLeadingAsciiWhitespace(text).starts_with('{')) {
    error.status = google::protobuf::json::JsonStringToMessage(text, &file);
  } else {
    google::protobuf::TextFormat::Parser parser;
    parser.RecordErrorsTo(&error);
    if (!parser.ParseFromString(text, &file)) error.RecordError(0, 0, "not text format");
  }
  if (file.format_version() > kProfileFormatVersion) {
    return absl::InvalidArgumentError(absl::StrCat("it has format version ", file.format_version(),
                                                   ", and needs a newer launchgate"));
  }
  if (!error.status.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat("it is not what `launchgate devices --json` prints: ",
                     Printable(error.status.message(), 300)));
  }
  if (file.devices().empty()) return absl::InvalidArgumentError("it has no devices");
  return file;
}

// Keeps a saved device's capabilities, and drops its state and free memory.
absl::StatusOr<v1::Device> AsProfile(const v1::Device& saved, std::string_view name) {
  v1::Device device;
  v1::CudaDeviceCaps* caps = device.mutable_caps();
  *caps = saved.caps();
  device.set_source(saved.source() == v1::SOURCE_PUBLISHED ? saved.source() : v1::SOURCE_RECORDED);
  device.set_profile(Printable(saved.profile().empty() ? name : saved.profile()));
  device.set_provenance(Printable(saved.provenance()));
  device.set_processor(Printable(saved.processor(), 32));
  device.set_state(v1::DEVICE_STATE_READY);
  device.set_caps_incomplete(saved.caps_incomplete());
  if (caps->uuid().empty()) caps->set_uuid(absl::StrCat("profile-", device.profile()));
  for (std::string* text : {caps->mutable_name(), caps->mutable_uuid(), caps->mutable_pci_address(),
                            caps->mutable_driver_version()}) {
    *text = Printable(*text);
  }
  ABSL_RETURN_IF_ERROR(CompleteCaps(device.source(), caps));
  return device;
}

const v1::ListDevicesResponse& BuiltIn() {
  static const absl::NoDestructor<v1::ListDevicesResponse> kProfiles([] {
    v1::ListDevicesResponse file = Parse(kBuiltIn).value();
    for (v1::Device& device : *file.mutable_devices()) SetArchitectureLimits(device.mutable_caps());
    return file;
  }());
  return *kProfiles;
}

// "all" is what CUDA 13 still builds for, less the Jetsons.
bool IsAmongAll(const v1::Device& device) {
  const int capability = CapabilityOf(device.caps());
  return capability >= kOldestTarget && !ArchitectureOf(capability).tegra;
}

std::string NameOfAnyGpu(int capability) { return "compute capability " + VersionText(capability); }

// For a name such as "sm_86": any GPU of that capability, with no SM count and no memory size.
std::optional<v1::Device> BareArchitecture(std::string_view name) {
  int capability = 0;
  if (!absl::StartsWithIgnoreCase(name, "sm_") || !absl::SimpleAtoi(name.substr(3), &capability) ||
      capability < kArchitectures.front().compute_capability) {
    return std::nullopt;
  }
  v1::Device device;
  device.set_profile(absl::StrCat("sm_", capability));
  device.set_source(v1::SOURCE_PUBLISHED);
  device.set_provenance(ArchitectureOf(capability).compute_capability != 0
                            ? "the architecture's limits, from CCCL's arch_traits.h"
                            : "not a known architecture: the limits of the one before it");
  v1::CudaDeviceCaps* caps = device.mutable_caps();
  caps->set_name(NameOfAnyGpu(capability));
  caps->set_compute_major(capability / 10);
  caps->set_compute_minor(capability % 10);
  SetArchitectureLimits(caps);
  return device;
}

absl::Status NoSuchProfile(std::string_view name) {
  // "RTX 4090" is near "rtx-4090", and "sm_90a" near "sm_90".
  const std::string wanted = absl::StrReplaceAll(absl::AsciiStrToLower(name), {{" ", "-"}});
  std::vector<std::string> near = BuiltInProfileNames();
  std::erase_if(near, [&](const std::string& known) { return !absl::StrContains(known, wanted); });
  if (const auto bare = BareArchitecture(name.substr(0, name.size() - 1))) {
    near.push_back(bare->profile());
  }
  if (!near.empty()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "there is no such file or built-in profile; it could mean ", absl::StrJoin(near, ", ")));
  }
  return absl::InvalidArgumentError(
      absl::StrCat("there is no such file, and the built-in profiles are ",
                   absl::StrJoin(BuiltInProfileNames(), ", "),
                   ", and sm_XY for any compute capability from sm_50 on"));
}

absl::StatusOr<v1::ListDevicesResponse> Find(const std::string& name) {
  // A user's file keeps its meaning when a release adds a profile of the same name.
  constexpr int kProfilesOfFirstRelease = 12;
  std::error_code ignored;
  const bool is_file = std::filesystem::is_regular_file(name, ignored);
  v1::ListDevicesResponse found;
  for (int i = 0; i < BuiltIn().devices_size(); ++i) {
    const v1::Device& device = BuiltIn().devices(i);
    const bool named =
        absl::EqualsIgnoreCase(name, device.profile()) && (!is_file || i < kProfilesOfFirstRelease);
    if (named || (name == "all" && IsAmongAll(device))) *found.add_devices() = device;
  }
  if (auto bare = BareArchitecture(name); bare && !is_file) *found.add_devices() = *std::move(bare);
  if (!found.devices().empty()) return found;
  if (!std::filesystem::exists(name, ignored)) return NoSuchProfile(name);
  ABSL_ASSIGN_OR_RETURN(const std::string text,
                        ReadTextFile(name, {.file_bytes = kMaxProfileBytes}));
  return Parse(text);
}

absl::StatusOr<std::vector<v1::Device>> Load(const std::string& name) {
  ABSL_ASSIGN_OR_RETURN(const v1::ListDevicesResponse file, Find(name));
  std::vector<v1::Device> devices;
  for (const v1::Device& saved : file.devices()) {
    absl::StatusOr<v1::Device> device =
        AsProfile(saved, std::filesystem::path(name).stem().string());
    ABSL_RETURN_IF_ERROR(WithPrefix(absl::StrCat("device ", devices.size()), device.status()));
    devices.push_back(*std::move(device));
  }
  return devices;
}

}  // namespace

std::vector<std::string> BuiltInProfileNames() {
  std::vector<std::string> names;
  for (const v1::Device& device : BuiltIn().devices()) names.push_back(device.profile());
  return names;
}

const std::vector<v1::Device>& BuiltInProfiles() {
  static const absl::NoDestructor<std::vector<v1::Device>> kDevices([] {
    std::vector<v1::Device> devices;
    for (const v1::Device& device : BuiltIn().devices()) {
      devices.push_back(AsProfile(device, device.profile()).value());
    }
    return devices;
  }());
  return *kDevices;
}

std::optional<v1::Device> BuiltInProfile(std::string_view name) {
  const auto model = std::ranges::find(BuiltInProfiles(), name, &v1::Device::profile);
  if (model != BuiltInProfiles().end()) return *model;
  const std::optional<v1::Device> bare = BareArchitecture(name);
  if (!bare.has_value()) return std::nullopt;
  absl::StatusOr<v1::Device> device = AsProfile(*bare, name);
  return device.ok() ? std::optional(*std::move(device)) : std::nullopt;
}

bool IsAnyGpu(const v1::CudaDeviceCaps& caps) {
  return caps.sm_count() == 0 && caps.name() == NameOfAnyGpu(CapabilityOf(caps));
}

std::vector<v1::Device> ArchitectureProfiles() {
  std::vector<v1::Device> devices;
  for (const Architecture& architecture : kArchitectures) {
    const std::string name = absl::StrCat("sm_", architecture.compute_capability);
    devices.push_back(AsProfile(BareArchitecture(name).value(), name).value());
  }
  return devices;
}

absl::StatusOr<std::vector<v1::Device>> LoadProfiles(const std::vector<std::string>& names) {
  std::vector<v1::Device> all;
  for (const std::string& name : names) {
    absl::StatusOr<std::vector<v1::Device>> devices = Load(name);
    ABSL_RETURN_IF_ERROR(WithPrefix(absl::StrCat("profile ", Printable(name)), devices.status()));
    for (v1::Device& device : *devices) {
      device.mutable_caps()->set_ordinal(static_cast<int>(all.size()));
      all.push_back(std::move(device));
    }
  }
  return all;
}

}  // namespace launchgate
