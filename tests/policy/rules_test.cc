#include <map>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/policy/kernel_index.h"
#include "tests/policy/cases.h"

namespace launchgate {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

TEST(Rules, EachFailsOnItsOwn) {
  std::set<v1::Code> seen;
  for (const Case& test : Cases()) {
    SCOPED_TRACE(absl::StrCat(v1::Code_Name(test.code), " ", test.broken.launch));
    const v1::Verdict verdict = Judge(test.broken);
    EXPECT_EQ(verdict.decision(), v1::DECISION_REJECT);
    ASSERT_EQ(verdict.violations_size(), 1) << verdict.DebugString();
    const v1::Violation& violation = verdict.violations(0);
    EXPECT_EQ(violation.code(), test.code);
    EXPECT_EQ(violation.requested(), test.requested);
    EXPECT_EQ(violation.limit(), test.limit);
    EXPECT_NE(violation.message(), "");
    EXPECT_NE(violation.fix(), "");
    EXPECT_EQ(verdict.driver_error(),
              test.driver_error.empty() ? "" : "CUDA_ERROR_" + test.driver_error);
    EXPECT_THAT(verdict.summary(), HasSubstr("|status=blocked|fix="));
    seen.insert(test.code);
    if (test.admitted.empty()) continue;
    Setting within = test.broken;
    within.launch = test.admitted;
    EXPECT_EQ(Judge(within).decision(), v1::DECISION_ADMIT);
  }
  EXPECT_EQ(seen.size(), v1::Code_MAX);
}

TEST(Rules, WhatCannotBeKnownIsUnknown) {
  for (const Setting& setting : std::vector<Setting>{
           {.caps = "compute_minor: 5"},
           {.module = "relocatable: true"},
           {.launch = "grid: 2 cluster: 2 cooperative: true", .profile = "b200"},
           {.launch = "grid: 16 cluster: 16 non_portable_cluster: true", .profile = "b200"},
           {.launch = "grid: 2 cluster: 2 cooperative: true sm_count: 60"},
           {.launch = "cluster: 1", .profile = "l4"},
           {.launch = "grid: 200 cooperative: true",
            .kernel = "uses_tensor_memory: true",
            .profile = "b200"},
           {.launch = "contract { max_spill_bytes: 0 }", .kernel = "local_bytes_per_thread: 8"},
           {.module = "ptx_version: '9.1' failure { fault: LOAD_FAULT_PTX_VERSION }",
            .profile = "l4"},
           {"driver_cuda_version: '13.1'", "",
            "ptx_version: '9.1' failure { fault: LOAD_FAULT_PTX_VERSION }"},
           {.module = "global_bytes: 1000000000", .conditions = {.free_bytes = std::nullopt}}}) {
    const v1::Verdict verdict = Judge(setting);
    EXPECT_EQ(verdict.decision(), v1::DECISION_UNKNOWN) << verdict.DebugString();
    EXPECT_NE(verdict.reason(), "");
    EXPECT_THAT(verdict.summary(), HasSubstr("|status=unknown|grid="));
  }
}

TEST(Rules, ALimitThatANewGpuMayLiftIsUnknown) {
  for (const char* profile : {"sm_107", "sm_130"}) {
    for (Setting setting : std::vector<Setting>{
             {"dynamic_shared_bytes: 307200 shared_opt_in: true"},
             {"dynamic_shared_bytes: 307200 shared_opt_in: true cooperative: true sm_count: 8"},
             {"shared_limit_bytes: 307200"},
             {"grid: 32 cluster: 32 non_portable_cluster: true"},
             {"grid: 12 cluster: 12"},
             {"tensor_memory_columns: 576"},
             {"driver_cuda_version: '13.4'"},
             {.kernel = "local_bytes_per_thread: 600000"}}) {
      setting.profile = profile;
      EXPECT_EQ(Judge(setting).decision(), v1::DECISION_UNKNOWN) << profile << setting.launch;
    }
  }
  const auto decision = [](const char* launch, const char* profile) {
    return Judge({.launch = launch, .profile = profile}).decision();
  };
  EXPECT_EQ(decision("block: 2048", "sm_130"), v1::DECISION_UNKNOWN);
  EXPECT_EQ(decision("block: 2048", "sm_107"), v1::DECISION_REJECT);
  EXPECT_EQ(decision("driver_cuda_version: '13.0'", "sm_107"), v1::DECISION_REJECT);
  EXPECT_EQ(decision("tensor_memory_columns: 577", "sm_107"), v1::DECISION_REJECT);
}

TEST(Rules, ABareCapabilityAnswersAllThatNeedsNoSmCountAndNoMemorySize) {
  const auto decision = [](Setting setting) {
    setting.profile = "sm_90";
    return Judge(setting).decision();
  };
  EXPECT_EQ(decision({"grid: 100000 cluster: 8"}), v1::DECISION_ADMIT);
  EXPECT_EQ(decision({"dynamic_shared_bytes: 232449 shared_opt_in: true"}), v1::DECISION_REJECT);
  EXPECT_EQ(decision({"grid: 32 cooperative: true"}), v1::DECISION_ADMIT);
  EXPECT_EQ(decision({"grid: 33 cooperative: true"}), v1::DECISION_UNKNOWN);
  EXPECT_EQ(decision({"grid: 65 cooperative: true sm_count: 2"}), v1::DECISION_REJECT);
  EXPECT_EQ(decision({.kernel = "local_bytes_per_thread: 2048"}), v1::DECISION_UNKNOWN);
  EXPECT_EQ(decision({.module = "global_bytes: 1000000000"}), v1::DECISION_UNKNOWN);
  EXPECT_EQ(decision({"memory_budget_bytes: 1000000000", "", "global_bytes: 1000000000"}),
            v1::DECISION_ADMIT);
}

TEST(Rules, ADriverIsKnownByItsNumberAndNamedInTheFix) {
  const auto cuda = [](const char* driver) {
    v1::Launch launch;
    launch.set_driver_cuda_version(driver);
    const auto spec = ParseOpenLaunch(launch);
    return spec.ok() ? spec->driver_cuda_version : -1;
  };
  for (const auto& [driver, version] : std::map<const char*, int>{{"535", 122},
                                                                  {"535.104.05", 122},
                                                                  {"570.86", 128},
                                                                  {"551.23", 124},
                                                                  {"470.256.02", 114},
                                                                  {"12.4", 124},
                                                                  {"12", -1},
                                                                  {"100", -1},
                                                                  {"535.", -1},
                                                                  {"535.1.2.3", -1},
                                                                  {"5x5", -1}}) {
    EXPECT_EQ(cuda(driver), version) << driver;
  }
  for (const auto& [module, driver] :
       std::map<std::string, std::string>{{"zstd_compressed: true", "550"},
                                          {"toolkit_version: '13.0'", "580"},
                                          {"ptx_version: '8.7'", "570"}}) {
    const std::string fix = Judge({"driver_cuda_version: '535'", "", module}).violations(0).fix();
    EXPECT_THAT(fix, AllOf(HasSubstr("driver " + driver), HasSubstr("cuda-compat-"),
                           HasSubstr("driver_cuda_version")));
  }
  EXPECT_THAT(Judge({"driver_cuda_version: '470'"}).violations(0).fix(), HasSubstr("driver 520"));
  // A branch that is newer than the table may well take it.
  EXPECT_EQ(Judge({"driver_cuda_version: '700'", "", "toolkit_version: '14.0'"}).decision(),
            v1::DECISION_UNKNOWN);
}

TEST(Rules, ASharedLimitBelowTheDefaultLeavesACooperativeGridResident) {
  const v1::Verdict verdict =
      Judge({"dynamic_shared_bytes: 2000 shared_limit_bytes: 1000 cooperative: true"});
  EXPECT_EQ(verdict.violations_size(), 1);
  EXPECT_EQ(verdict.driver_error(), "CUDA_ERROR_INVALID_VALUE");
}

// Measured: green contexts of 8 and 64 SMs reserve as much as the primary context.
TEST(Rules, AShareOfTheSmsMayReserveLocalMemoryForAllOfThem) {
  constexpr uint64_t kForOneSm = uint64_t{4096} * 2048;
  const auto with_budget = [](uint64_t bytes) {
    return Judge(
        {absl::StrCat("sm_count: 4 memory_budget_bytes: ", bytes), "local_bytes_per_thread: 4096"});
  };
  EXPECT_EQ(with_budget(132 * kForOneSm).residency().local_bytes(), 132 * kForOneSm);
  EXPECT_EQ(with_budget(132 * kForOneSm).decision(), v1::DECISION_ADMIT);
  EXPECT_EQ(with_budget(132 * kForOneSm - 1).decision(), v1::DECISION_UNKNOWN);
  EXPECT_EQ(with_budget(4 * kForOneSm).decision(), v1::DECISION_UNKNOWN);
  EXPECT_EQ(with_budget(4 * kForOneSm - 1).decision(), v1::DECISION_REJECT);
}

TEST(Rules, ALiveDriverJudgesACubinFromALaterToolkit) {
  Setting setting{
      .module = "toolkit_version: '13.0'", .caps = "driver_cuda_version: '12.8'", .live = true};
  EXPECT_EQ(Judge(setting).decision(), v1::DECISION_UNKNOWN);
  setting.module += " too_new_for_driver: true";
  EXPECT_EQ(Judge(setting).violations(0).code(), v1::CODE_DRIVER_VERSION);
}

TEST(Rules, AStackWithNoBoundIsAHazard) {
  EXPECT_EQ(Judge({.kernel = "unbounded_stack: true"}).warnings(0).code(),
            v1::HAZARD_UNBOUNDED_STACK);
}

TEST(Rules, ABrokenRuleOutweighsADoubt) {
  EXPECT_EQ(Judge({.launch = "grid: 0", .caps = "compute_minor: 5"}).decision(),
            v1::DECISION_REJECT);
  EXPECT_EQ(
      Judge({.launch = "grid: 9000 cluster: 2 cooperative: true", .profile = "b200"}).decision(),
      v1::DECISION_REJECT);
}

TEST(Rules, ScopeSaysWhetherWaitingOrMovingHelps) {
  const auto scope = [](const Setting& setting) { return Judge(setting).violations(0).scope(); };
  EXPECT_EQ(scope({.module = "global_bytes: 1000", .conditions = {.free_bytes = 999}}),
            v1::SCOPE_NOW);
  EXPECT_EQ(scope({.module = "global_bytes: 99000000000"}), v1::SCOPE_THIS_GPU);
  EXPECT_EQ(scope({"block: [32, 33]"}), v1::SCOPE_ANY_GPU);
}

// With one image the scope is as wide as it gets. A code in neither list is never "any GPU".
TEST(Rules, EveryCodeHasItsScope) {
  const std::set<v1::Code> from_the_launch = {v1::CODE_NOT_A_MODULE,
                                              v1::CODE_GRID_DIM,
                                              v1::CODE_BLOCK_DIM,
                                              v1::CODE_THREADS_DEVICE,
                                              v1::CODE_SHARED_MEMORY_CARVEOUT,
                                              v1::CODE_SHARED_MEMORY_ATTRIBUTE,
                                              v1::CODE_CLUSTER_DIM,
                                              v1::CODE_CLUSTER_SIZE,
                                              v1::CODE_CONTRACT_BLOCK,
                                              v1::CODE_CONTRACT_MAX_BLOCK,
                                              v1::CODE_CONTRACT_RANK,
                                              v1::CODE_CONTRACT_SHARED_BYTES,
                                              v1::CODE_CONTRACT_SHARED_ALIGNMENT,
                                              v1::CODE_CONTRACT_COOPERATIVE,
                                              v1::CODE_CONTRACT_COORDINATES};
  const std::set<v1::Code> from_the_image = {v1::CODE_KERNEL_NOT_FOUND,
                                             v1::CODE_THREADS_LAUNCH_BOUNDS,
                                             v1::CODE_REQUIRED_BLOCK,
                                             v1::CODE_SHARED_MEMORY_NEEDS_OPT_IN,
                                             v1::CODE_LOCAL_MEMORY_PER_THREAD,
                                             v1::CODE_CLUSTER_REQUIRED_SHAPE,
                                             v1::CODE_CLUSTER_MISSING,
                                             v1::CODE_CLUSTER_RANK,
                                             v1::CODE_CLUSTER_GRID,
                                             v1::CODE_CONTRACT_CLUSTER};
  for (Case test : Cases()) {
    SCOPED_TRACE(absl::StrCat(v1::Code_Name(test.code), " ", test.broken.launch));
    const auto any_gpu = [&] {
      return Judge(test.broken).violations(0).scope() == v1::SCOPE_ANY_GPU;
    };
    // Thor's limit on clusters is its own, and .blocksareclusters is one image's.
    const bool launch = from_the_launch.contains(test.code) && test.broken.profile != "jetson-thor";
    EXPECT_EQ(any_gpu(), launch || from_the_image.contains(test.code));
    test.broken.module += " images {} images {}";
    EXPECT_EQ(any_gpu(), launch && !absl::StrContains(test.broken.kernel, "blocks_are_clusters"));
  }
}

TEST(Summary, HasTheFixedForm) {
  EXPECT_EQ(
      Judge(
          {.launch = "grid: [9, 2] block: [128, 2] cooperative: true sm_count: 4", .profile = "t4"})
          .summary(),
      "cuda-kernel-capability-v1|kernel=k|status=blocked|fix=cooperative_residency(required=18,"
      "limit=16)"
      "|grid=[9, 2, 1]|block=[128, 2, "
      "1]|grid_blocks=18|threads_per_block=256|dynamic_shared_bytes=0"
      "|cooperative_resident_block_limit=16|cooperative_residency=blocked(required=18,limit=16)");
  EXPECT_THAT(
      Judge({.launch = "min_compute_capability: '9.0' block: [64, 32]", .profile = "a10"})
          .summary(),
      HasSubstr(
          "|fix=sm_version(required=9.0,actual=8.6),threads_per_block(requested=2048,max=1024)|"));
  EXPECT_THAT(Judge({"kernel: 'a|status=ok\\n'"}).summary(),
              HasSubstr("|kernel=a%7cstatus%3dok%0a|status=blocked"));
  EXPECT_THAT(Judge({"grid: [4294967295, 4294967295, 4294967295]"}).summary(),
              HasSubstr("|grid_blocks=79228162458924105385300197375|"));
}

TEST(Advice, MarksWhatIsNotSafeForEveryKernel) {
  const auto suggested = [](const Setting& setting) { return Judge(setting).suggestion(); };
  const v1::Suggestion smaller = suggested({"grid: 8 block: 512", "registers_per_thread: 162"});
  EXPECT_EQ(smaller.launch().block(0), 384);
  EXPECT_EQ(smaller.launch().grid(0), 11);
  EXPECT_FALSE(smaller.safe());
  EXPECT_FALSE(suggested({"dynamic_shared_bytes: 300000"}).safe());
  EXPECT_TRUE(suggested({"dynamic_shared_bytes: 100000"}).safe());
  EXPECT_TRUE(suggested({"grid: 16 cluster: 16"}).safe());
  EXPECT_FALSE(suggested({"block: 256", "required_block: [128, 1, 1]"}).safe());
  EXPECT_TRUE(suggested({"dynamic_shared_bytes: 2000 shared_limit_bytes: 1000"}).safe());
  EXPECT_EQ(suggested({"shared_limit_bytes: 300000"}).launch().shared_limit_bytes(), 232448);
  EXPECT_THAT(Judge({"block: 1024", "registers_per_thread: 162"}).violations(0).fix(),
              HasSubstr("at most 64 registers"));
}

TEST(Plan, GivesTheLimitsOfAKernel) {
  const v1::Plan plan =
      PlanOrVerdict({.kernel = "registers_per_thread: 96 static_shared_bytes: 16384"}, true);
  EXPECT_EQ(plan.best_block_size(), 640);
  EXPECT_EQ(plan.min_grid_blocks(), 132);
  EXPECT_EQ(plan.shared_memory(0).max_dynamic_shared_bytes(), 232448 - 16384);
  EXPECT_EQ(plan.max_cooperative_grid_blocks(), 132);
  EXPECT_EQ(plan.max_cluster_size(), 16);
  EXPECT_EQ(plan.verdict().decision(), v1::DECISION_ADMIT);
  EXPECT_FALSE(PlanOrVerdict({.profile = "b200"}, true).has_max_cluster_size());
}

TEST(Plan, ListsTiesAndFindsASizeForAllGpus) {
  google::protobuf::RepeatedPtrField<v1::Plan> plans;
  for (const char* profile : {"h100-sxm", "l4", "t4"})
    *plans.Add() = PlanOrVerdict({.profile = profile}, true);
  EXPECT_THAT(plans[0].tied_block_sizes(), ::testing::ElementsAre(64, 128, 256, 512, 1024));
  EXPECT_EQ(plans[1].best_block_size(), 768);
  SetCommonBlockSize(&plans);
  EXPECT_EQ(plans[1].common_block_size(), 512);
  EXPECT_EQ(plans[1].common_block_occupancy(), 1);
  plans[0] = PlanOrVerdict({.kernel = "required_block: [96, 1, 1]"}, true);
  SetCommonBlockSize(&plans);
  EXPECT_EQ(plans[2].common_block_size(), 96);
  plans[1] = PlanOrVerdict({.kernel = "launch_bound_threads: 64"}, true);
  SetCommonBlockSize(&plans);
  EXPECT_EQ(plans[2].common_block_size(), 0);
}

TEST(KernelIndex, FindsWhatASearchOfEveryKernelFinds) {
  const auto module = Parse<v1::ModuleFacts>(R"pb(
    kernels { name: "_Z1fd" demangled_name: "f(double)" }
    kernels { name: "_Z1fi" demangled_name: "f(int)" }
    kernels { name: "_Z5voidfILi1EEvv" demangled_name: "void voidf<1>()" }
    kernels { name: "_ZN1n1gILi1ELi2EEEvv" demangled_name: "void n::g<1, 2>()" }
    kernels { name: "plain" })pb");
  const KernelIndex index(module.kernels());
  size_t found = 0;
  for (const char* name : {"f", "f( int )", "void f(int)", "voidf(int)", "_Z1fd", "voidf<1>",
                           "void voidf<1>()", "f<1>", "n::g<1,2>", "n::g<1, 2>()", "g<1, 2>",
                           "void n::g<1,2>()", "plain", "pla in", "void ", " "}) {
    EXPECT_EQ(index.Named(name), KernelsNamed(module.kernels(), name)) << name;
    found += index.Named(name).size();
  }
  EXPECT_EQ(found, 11);
  EXPECT_FALSE(index.Find("").ok());
}

TEST(KernelNames, AreFoundMangledOrNot) {
  const auto module = Parse<v1::ModuleFacts>(R"pb(
    kernels { name: "_Z1fd" demangled_name: "f(double)" }
    kernels { name: "_Z1fi" demangled_name: "f(int)" }
    kernels { name: "_ZN1n1gILi1ELi2EEEvv" demangled_name: "void n::g<1, 2>()" }
    kernels { name: "softmax_0d1d" })pb");
  EXPECT_EQ(FindKernel(module, "n::g<1,2>").value(), &module.kernels(2));
  EXPECT_EQ(FindKernel(module, "f(int)").value(), &module.kernels(1));
  EXPECT_THAT(FindKernel(module, "f").status().message(),
              HasSubstr("f(double) [_Z1fd]; f(int) [_Z1fi]"));
  EXPECT_FALSE(FindKernel(module, "").ok());
  EXPECT_EQ(NearestKernel(module, "softmax"), &module.kernels(3));
  EXPECT_EQ(NearestKernel(module, "sofmax_0d1d"), &module.kernels(3));
  EXPECT_EQ(NearestKernel(module, "reduce"), nullptr);
}

}  // namespace
}  // namespace launchgate
