// Chooses the parts of a workload that are judged, and gives each its role.
#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "launchgate/v1/check.pb.h"
#include "lib/check/compilers.h"
#include "lib/check/part_index.h"
#include "lib/check/platforms.h"
#include "lib/check/roles.h"

namespace launchgate {

// A part that is not ignored.
struct Member {
  bool is_host_code() const {
    return role == Role::kHostCode || role == Role::kNvidiaHostCode ||
           role == Role::kRequiredHostCode;
  }
  // One of NVIDIA's libraries beside other code, which is held to no threshold.
  bool is_bystander() const { return role == Role::kNvidiaCore || !sets_driver(); }
  bool sets_driver() const { return role != Role::kNvidia && role != Role::kNvidiaHostCode; }
  // XLA's library has kernels too.
  bool is_only_compiler() const { return compiler && compiler->kind != CompilerKind::kXla; }

  PartIndex index;
  v1::Package package;
  std::optional<RunTimeCompiler> compiler;
  Role role = Role::kOrdinary;
  // The launch of a Triton kernel; null for any other part.
  const v1::Launch* listed_launch = nullptr;
};

// `workload` is valid. INVALID_ARGUMENT if a required glob matches no part, or all are ignored.
// There may be none for one platform of a container image.
absl::StatusOr<std::vector<Member>> ChooseMembers(const v1::Workload& workload,
                                                  const v1::CheckOptions& options,
                                                  const HostPlatform& platform,
                                                  bool launches_were_asked = false);

bool MatchesAny(const google::protobuf::RepeatedPtrField<std::string>& globs,
                const std::string& text);

// Whether the options leave out the part of this path.
bool IsIgnored(const v1::CheckOptions& options, const std::string& path);

// Whether a launch asks more of every kernel than that the kernel can launch at all.
bool IsDemand(v1::Launch launch);

}  // namespace launchgate
