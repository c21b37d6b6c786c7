// The role that each part gets, and what the table of roles makes of gaps.

#include "lib/check/roles.h"

#include "lib/check/members.h"
#include "lib/check/triton_launch.h"
#include "tests/fixtures.h"

namespace launchgate {
namespace {

using ::testing::ElementsAre;

constexpr std::array kAllRoles = {
#define ROLE(role, ...) Role::role,
#include "lib/check/roles.inc"
};

// A part with the first `kernels` of the workload's two kernels.
std::string PartText(const std::string& fields, int kernels = 2) {
  std::string image = "format: MODULE_FORMAT_CUBIN target: 'sm_90'";
  for (int i = 0; i < kernels; ++i) absl::StrAppend(&image, " kernel_figures: 0 kernel_names: ", i);
  return absl::StrCat("parts { ", fields, " fatbins { images { ", image, " } } } ");
}

std::vector<Role> RolesOf(const std::string& parts, const std::string& options = "",
                          bool asked = false) {
  const auto workload = Parse<v1::Workload>(parts + "kernel_names: ['a', 'b'] kernel_figures {}");
  const auto members =
      ChooseMembers(workload, Parse<v1::CheckOptions>(options), HostPlatform(workload, ""), asked)
          .value();
  std::vector<Role> roles(members.size());
  std::ranges::transform(members, roles.begin(), &Member::role);
  return roles;
}

const std::string kLibrary = PartText("path: 'own' kind: PART_KIND_BINARY");
const std::string kModule = PartText("kind: PART_KIND_MODULE");
const std::string kCublas = PartText("path: 'cublas' soname: 'libcublas.so.13'");
const std::string kTritonEntry = PartText("kind: PART_KIND_TRITON_KERNEL", 1);

TEST(Roles, NvidiasLibrariesAndCachesStandAsideOnlyForOtherCode) {
  EXPECT_THAT(RolesOf(kCublas), ElementsAre(Role::kOrdinary));
  EXPECT_THAT(RolesOf(kTritonEntry + kTritonEntry), ElementsAre(Role::kLaunched, Role::kLaunched));
  EXPECT_THAT(RolesOf(kLibrary + kCublas + kTritonEntry),
              ElementsAre(Role::kOrdinary, Role::kNvidiaCore, Role::kCached));
  EXPECT_THAT(RolesOf(kLibrary + PartText("soname: 'libcufile.so.0'") +
                      PartText("soname: 'libcublas_static.a'")),
              ElementsAre(Role::kOrdinary, Role::kNvidia, Role::kNvidia));
  EXPECT_THAT(RolesOf(kLibrary + kTritonEntry, "launch { contract { max_registers: 64 } }"),
              ElementsAre(Role::kOrdinary, Role::kCachedToTest));
  EXPECT_THAT(RolesOf(kLibrary + kCublas, "ignore: 'own'"), ElementsAre(Role::kOrdinary));
}

TEST(Roles, ARecordingOutranksARequirementWhichOutranksTheRest) {
  EXPECT_THAT(RolesOf(kLibrary + kCublas + PartText("recording {}"), "require: '*'"),
              ElementsAre(Role::kRequired, Role::kRequired, Role::kRecorded));
}

TEST(Roles, AFileWithNoKernelIsHostCodeOnlyBesideKernels) {
  const std::string bare = PartText("kind: PART_KIND_BINARY", 0);
  EXPECT_THAT(RolesOf(bare), ElementsAre(Role::kOrdinary));
  EXPECT_THAT(
      RolesOf(kLibrary + bare + PartText("soname: 'libcudnn.so.9'", 0) +
              "parts { error: 'damaged' } "),
      ElementsAre(Role::kOrdinary, Role::kHostCode, Role::kNvidiaHostCode, Role::kOrdinary));
}

TEST(Roles, ACompilerStandsForTheKernelsOnlyWhereThereAreNoOthers) {
  const std::string nvrtc =
      "parts { kind: PART_KIND_BINARY soname: 'libnvrtc.so.12' compiler_version: '12.4' } ";
  const std::string ptxas =
      "parts { path: 'triton/backends/ptxas' soname: 'ptxas' compiler_version: '12.4' } ";
  EXPECT_THAT(RolesOf(nvrtc), ElementsAre(Role::kOrdinary));
  EXPECT_THAT(RolesOf(kLibrary + nvrtc + ptxas),
              ElementsAre(Role::kOrdinary, Role::kHostCode, Role::kHostCode));
  EXPECT_THAT(RolesOf(ptxas + PartText("soname: 'libcupti.so'")),
              ElementsAre(Role::kOrdinary, Role::kNvidia));
  EXPECT_THAT(RolesOf(kLibrary + nvrtc, "require: '*'"),
              ElementsAre(Role::kRequired, Role::kRequiredHostCode));
}

TEST(Roles, ARequiredPartWithoutTheNamedKernelIsHostCode) {
  const std::string parts = kModule + PartText("kind: PART_KIND_BINARY", 0);
  EXPECT_THAT(RolesOf(parts, "require: '*'"), ElementsAre(Role::kAlone, Role::kRequired));
  EXPECT_THAT(RolesOf(parts, "require: '*' launch { kernel: 'a' }"),
              ElementsAre(Role::kAlone, Role::kRequiredHostCode));
}

TEST(Roles, OneModuleOrOneNamedKernelIsAloneUntilItsLaunchIsKnown) {
  const std::string one_kernel = PartText("kind: PART_KIND_BINARY", 1);
  EXPECT_THAT(RolesOf(kModule), ElementsAre(Role::kAlone));
  EXPECT_THAT(RolesOf(kModule + kModule), ElementsAre(Role::kOrdinary, Role::kOrdinary));
  EXPECT_THAT(RolesOf(one_kernel), ElementsAre(Role::kOrdinary));
  EXPECT_THAT(RolesOf(one_kernel, "launch { kernel: 'a' }"), ElementsAre(Role::kAlone));
  EXPECT_THAT(RolesOf(one_kernel, "launch { kernel: 'a' grid: 1 block: 1 }"),
              ElementsAre(Role::kLaunched));
  EXPECT_THAT(RolesOf(kModule, "launch { grid: 1 block: 1 }"), ElementsAre(Role::kAlone));
  EXPECT_THAT(RolesOf(kModule, "launch { grid: 1 block: 1 }", /*asked=*/true),
              ElementsAre(Role::kLaunched));
}

TEST(RoleTable, AStubMattersAsMuchAsItIsKnownToBeCalled) {
  const auto stub_in = [](Role role) { return EffectOf(role, v1::GAP_KIND_STUB, false); };
  EXPECT_EQ(stub_in(Role::kLaunched), Effect::kWarning);
  EXPECT_EQ(stub_in(Role::kOrdinary), Effect::kUnknown);
  EXPECT_EQ(stub_in(Role::kRecorded), Effect::kRejectsWorkload);
}

TEST(RoleTable, NoRoleAdmitsWhatIsSureToFailOrRejectsWhatIsNotKnown) {
  for (const Role role : kAllRoles) {
    SCOPED_TRACE(static_cast<int>(role));
    for (const v1::GapKind kind : {v1::GAP_KIND_LAUNCH, v1::GAP_KIND_PROCESSOR}) {
      EXPECT_EQ(DecisionOf(EffectOf(role, kind, false)), v1::DECISION_REJECT);
    }
    EXPECT_EQ(DecisionOf(EffectOfNoWorkingKernel(role, false)), v1::DECISION_REJECT);
    EXPECT_EQ(EffectOf(role, v1::GAP_KIND_NOT_KNOWN, true), Effect::kUnknown);
    EXPECT_EQ(EffectOf(role, static_cast<v1::GapKind>(v1::GapKind_MAX + 1), false),
              Effect::kUnknown);
  }
}

TEST(RoleTable, StrictAndRequireNeverMakeAGapMilder) {
  for (int number = 1; number <= v1::GapKind_MAX; ++number) {
    const auto kind = static_cast<v1::GapKind>(number);
    for (const Role role : kAllRoles) {
      EXPECT_GE(EffectOf(role, kind, true), EffectOf(role, kind, false));
    }
    for (const Role role :
         {Role::kOrdinary, Role::kNvidiaCore, Role::kNvidia, Role::kCached, Role::kHostCode}) {
      EXPECT_GE(EffectOf(Role::kRequired, kind, false), EffectOf(role, kind, false));
    }
  }
}

TEST(RoleTable, WhichPartsCount) {
  const auto counts = [](Role role, const char* part, bool strict = false) {
    return Counts(role, Parse<v1::PartCheck>(part), strict);
  };
  EXPECT_FALSE(counts(Role::kNvidia, "decision: DECISION_REJECT"));
  EXPECT_TRUE(counts(Role::kNvidia, "decision: DECISION_REJECT", /*strict=*/true));
  EXPECT_FALSE(counts(Role::kCached, "jit_bytes: 1"));
  EXPECT_TRUE(counts(Role::kCached, "native: true"));
  EXPECT_TRUE(counts(Role::kCachedToTest, "jit_bytes: 1"));
  EXPECT_FALSE(counts(Role::kRecorded, "no_evidence: true"));
  EXPECT_FALSE(counts(Role::kHostCode, "decision: DECISION_UNKNOWN"));
  EXPECT_TRUE(counts(Role::kHostCode, "decision: DECISION_REJECT"));
}

TEST(Tally, APartThatFailsRejectsOnlyIfAllDoOrItsRoleSaysSo) {
  const auto decision = [](std::initializer_list<Effect> effects) {
    Tally tally;
    for (const Effect effect : effects) tally.Add(effect);
    return tally.decision();
  };
  EXPECT_EQ(decision({}), v1::DECISION_UNKNOWN);
  EXPECT_EQ(decision({Effect::kWarning, Effect::kWarning}), v1::DECISION_ADMIT);
  EXPECT_EQ(decision({Effect::kWarning, Effect::kFailsPart}), v1::DECISION_UNKNOWN);
  EXPECT_EQ(decision({Effect::kFailsPart, Effect::kUnknown}), v1::DECISION_UNKNOWN);
  EXPECT_EQ(decision({Effect::kFailsPart, Effect::kFailsPart}), v1::DECISION_REJECT);
  EXPECT_EQ(decision({Effect::kWarning, Effect::kRejectsWorkload}), v1::DECISION_REJECT);
}

TEST(TritonLaunch, TheGridCountsProgramsAndTheMetadataSetsTheBlock) {
  const v1::Launch launch =
      TritonLaunchWith(Parse<v1::Launch>("grid: [2, 1, 1] cluster: [2, 1, 1] block: 128"),
                       Parse<v1::Launch>("grid: [4294967295, 5] block: 32 sm_count: 8"));
  EXPECT_THAT(launch.grid(), ElementsAre(UINT32_MAX, 5, 1));
  EXPECT_THAT(launch.block(), ElementsAre(128));
  EXPECT_EQ(launch.sm_count(), 8);
}

}  // namespace
}  // namespace launchgate
