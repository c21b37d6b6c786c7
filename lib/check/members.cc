#include "lib/check/members.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/check/known_libraries.h"
#include "lib/check/packages.h"

namespace launchgate {
namespace {

bool IsTriton(const Member& member) {
  return member.index.part->kind() == v1::PART_KIND_TRITON_KERNEL;
}

bool HoldsKernels(const Member& member) {
  return !member.is_only_compiler() &&
         (!member.index.kernels.empty() || member.listed_launch != nullptr);
}

void AssignRoles(const v1::CheckOptions& options, bool launches_were_asked,
                 std::vector<Member>& members) {
  const bool any_kernels = std::ranges::any_of(members, HoldsKernels);
  const bool any_compiler = std::ranges::any_of(members, &Member::is_only_compiler);
  const bool has_own_kernels = std::ranges::any_of(members, [](const Member& member) {
    return HoldsKernels(member) && !member.index.is_nvidia;
  });
  // With no other code, the workload's kernels are those that Triton will compile.
  const auto stands_for_kernels = [&](const Member& member) {
    return member.is_only_compiler() &&
           (!any_kernels ||
            (!has_own_kernels && member.compiler->kind == CompilerKind::kTritonPtxas));
  };
  const auto is_host_code = [&](const Member& member) {
    return (any_kernels || any_compiler) && !HoldsKernels(member) && !stands_for_kernels(member) &&
           member.index.part->error().empty();
  };
  const size_t with_gpu_code = members.size() - std::ranges::count_if(members, is_host_code);
  const bool only_triton = std::ranges::all_of(
      members, [&](const Member& member) { return IsTriton(member) || is_host_code(member); });
  const bool has_own_code = std::ranges::any_of(members, [&](const Member& member) {
    return stands_for_kernels(member) ||
           (HoldsKernels(member) && !member.index.is_nvidia && !IsTriton(member));
  });
  const v1::Launch& launch = options.launch();
  const auto role_of = [&](const Member& member) {
    const v1::Part& part = *member.index.part;
    const bool required = MatchesAny(options.require(), part.path());
    const bool nvidia = member.index.is_nvidia && has_own_code && part.error().empty() &&
                        !member.is_only_compiler();
    const bool one_kernel = member.index.all_kernels_read && member.index.kernels.size() == 1;
    if (part.has_recording()) return Role::kRecorded;
    if (is_host_code(member)) {
      // A required file whose fatbins hold no kernel may have lost them in its device link.
      const bool lacks_kernels = !part.fatbins().empty() && !member.is_only_compiler() &&
                                 launch.kernel().empty() && options.ignore_kernels().empty();
      if (required) return lacks_kernels ? Role::kRequired : Role::kRequiredHostCode;
      return nvidia ? Role::kNvidiaHostCode : Role::kHostCode;
    }
    if (only_triton) return Role::kLaunched;
    if (with_gpu_code == 1 && (part.kind() == v1::PART_KIND_MODULE || launches_were_asked ||
                               (one_kernel && !launch.kernel().empty()))) {
      const bool whole_launch = !launch.grid().empty() && (one_kernel || launches_were_asked);
      return whole_launch ? Role::kLaunched : Role::kAlone;
    }
    if (required) return Role::kRequired;
    if (IsTriton(member) && part.error().empty()) {
      return IsDemand(launch) ? Role::kCachedToTest : Role::kCached;
    }
    if (!nvidia) return Role::kOrdinary;
    return IsNvidiaCoreLibrary(part.soname()) ? Role::kNvidiaCore : Role::kNvidia;
  };
  for (Member& member : members) member.role = role_of(member);
}

}  // namespace

absl::StatusOr<std::vector<Member>> ChooseMembers(const v1::Workload& workload,
                                                  const v1::CheckOptions& options,
                                                  const HostPlatform& platform,
                                                  bool launches_were_asked) {
  for (const std::string& glob : options.require()) {
    if (std::ranges::none_of(workload.parts(), [&](const v1::Part& part) {
          return MatchesGlob(glob, part.path());
        })) {
      return absl::InvalidArgumentError(absl::StrCat(
          "no part with GPU code matches the required ", Printable(glob, 200),
          "; a glob must match a whole path, such as ", Printable(workload.parts(0).path(), 200)));
    }
  }
  if (std::ranges::all_of(workload.parts(),
                          [&](const v1::Part& part) { return IsIgnored(options, part.path()); })) {
    return absl::InvalidArgumentError("every part with GPU code is ignored");
  }
  std::vector<const v1::Launch*> launches(workload.parts_size());
  for (const v1::BatchItem& item : workload.launches()) launches[item.module()] = &item.launch();
  std::vector<Member> members;
  for (int i = 0; i < workload.parts_size(); ++i) {
    const v1::Part& part = workload.parts(i);
    if (IsIgnored(options, part.path()) || !platform.Takes(part)) continue;
    members.push_back({.index = PartIndex(workload, i),
                       .package = PackageOf(part),
                       .compiler = CompilerOf(part),
                       .listed_launch = launches[i]});
  }
  AssignRoles(options, launches_were_asked, members);
  return members;
}

bool MatchesAny(const google::protobuf::RepeatedPtrField<std::string>& globs,
                const std::string& text) {
  return std::ranges::any_of(globs,
                             [&](const std::string& glob) { return MatchesGlob(glob, text); });
}

bool IsIgnored(const v1::CheckOptions& options, const std::string& path) {
  return MatchesAny(options.ignore(), path) && !MatchesAny(options.require(), path);
}

bool IsDemand(v1::Launch launch) {
  launch.clear_kernel();
  launch.clear_driver_cuda_version();
  return launch.ByteSizeLong() != 0;
}

}  // namespace launchgate
