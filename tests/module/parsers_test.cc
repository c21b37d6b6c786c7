#include <map>

#include "absl/strings/str_cat.h"
#include "lib/module/elf.h"
#include "tests/fixtures.h"
#include "tests/fuzz/targets.h"

namespace launchgate {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Ptx, ReadsDirectivesAsTheCompilerDoes) {
  const PtxDirectives ptx = ReadPtxDirectives(R"(/* .entry no() {} */ .version 8.5
    .target sm_90a, debug
    .file 1 "a//b .entry nor() {"
    .entry declared(.param .u64 a);
    .entry a(.param .u64 .ptr .global .align 8 p) .reqntid 010, 2 .pragma "x"; .reqntid 0x40, 2U
      .reqnctapercluster 2 .blocksareclusters { ld.global.f32 %f, [p]; }
    .entry b .maxntid WARP_SZ, 0b11 // .reqntid 7
      .maxclusterrank 4 .explicitcluster { tcgen05.alloc.cta_group::1 [x], 32; }
    .entry c() .maxntid 65536, 65536 {})");
  EXPECT_EQ(ptx.version, "8.5");
  EXPECT_EQ(TargetName(ptx.target), "sm_90a");
  ASSERT_EQ(ptx.entries.size(), 3);
  const v1::KernelFacts& a = ptx.entries.at("a");
  const v1::KernelFacts& b = ptx.entries.at("b");
  EXPECT_THAT(a.required_block(), ElementsAre(64, 2, 1));
  EXPECT_THAT(a.required_cluster(), ElementsAre(2, 1, 1));
  EXPECT_TRUE(a.blocks_are_clusters() && !a.uses_tensor_memory());
  EXPECT_EQ(b.launch_bound_threads(), 96);
  EXPECT_EQ(b.max_cluster_rank(), 4);
  EXPECT_TRUE(b.explicit_cluster() && b.uses_tensor_memory() && b.required_block().empty());
  EXPECT_EQ(ptx.entries.at("c").launch_bound_threads(), UINT32_MAX);
  EXPECT_EQ(ptx.declared_global_bytes, 0);
}

TEST(Ptx, CountsGlobalsPast32Bits) {
  EXPECT_EQ(ReadPtxDirectives(".global .align 4 .b8 t[214748364800];").declared_global_bytes,
            214748364800);
  EXPECT_EQ(ReadPtxDirectives(".global .attribute(.managed) .v4 .f32 a[2][3], b = {1, 2, 3, 4}, c;")
                .declared_global_bytes,
            128);
}

TEST(Ptx, IsWhatStartsWithAVersion) {
  EXPECT_TRUE(IsPtx("\r\n// a\n/* b */ .version 8.0"));
  for (const char* text : {"", "// a", "\xef\xbb\xbf.version 8.0", "#line 1\n.version 8.0"})
    EXPECT_FALSE(IsPtx(text));
}

TEST(Ptx, ListingKernelsFindsTheSameStubsAsReadingThemInFull) {
  const auto stubs = [](const v1::ModuleFacts& module) {
    std::map<std::string, v1::Stub> found;
    for (const v1::KernelFacts& kernel : module.kernels()) found[kernel.name()] = kernel.stub();
    return found;
  };
  const std::string braces = R"(.version 8.0 .global .b8 t[2] = {1, 2};
    .entry a(.param .u64 p) { ld.global.u64 %r, [p]; { /* } */ .pragma "}"; } // } .entry no() {}
    } .entry b(.param .u64 p) { trap; })";
  for (const std::string& text : {ReadFile(kTestData / "built/effects.ptx").value(),
                                  RecordedModule("nvcc_sm_90.ptx"), braces}) {
    v1::ModuleFacts full;
    for (const auto& [name, unused] : ReadPtxDirectives(text).entries)
      full.add_kernels()->set_name(name);
    MarkEffectsFromPtx(text, &full);
    v1::ModuleFacts listed;
    ListPtxKernels(text, &listed);
    EXPECT_EQ(stubs(listed), stubs(full));
    EXPECT_GT(listed.kernels_size(), 1);
  }
}

TEST(CompilerLog, KeepsEveryKernelOfALogThatItCaps) {
  CompilerLog log(200);
  for (int i = 0; i < 5000; ++i) {
    log.Feed(absl::StrCat("ptxas in.ptx, line ", i + 7, "; error   : Bad \x1b thing\n",
                          "ptxas info    : Compiling entry function 'k", i, "' for 'sm_90a'\n",
                          "ptxas info    : Function properties for k", i, "\n",
                          "ptxas         .     8 bytes stack frame, ", i,
                          " bytes spill stores, 4 bytes spill loads\n",
                          "ptxas info    : Used 16 registers, used 3 barriers\n",
                          "ptxas info    : Function properties for helper\n",
                          "    8 bytes stack frame, 1 bytes spill stores, 4 bytes spill loads\n"));
  }
  EXPECT_EQ(log.Find("k4999")->spill_bytes, 4999);
  EXPECT_EQ(log.Find("k4999")->barriers, 3U);
  EXPECT_EQ(log.first_error_line(), 7);
  EXPECT_THAT(log.Errors(), ::testing::StartsWith("line 7: Bad \\x1b thing; line 8"));
  EXPECT_LT(log.Errors().size(), 300);
  EXPECT_EQ(log.shortage(), CompilerLog::Shortage::kNone);
  log.Feed("ptxas fatal   : Memory allocation failure\n");
  EXPECT_EQ(log.shortage(), CompilerLog::Shortage::kMemory);
}

TEST(Image, IsChosenAsTheDriverDoes) {
  constexpr auto kCubin = v1::MODULE_FORMAT_CUBIN;
  constexpr auto kPtx = v1::MODULE_FORMAT_PTX;
  const auto chosen = [](const std::vector<ImageKind>& images, int gpu) {
    return static_cast<int>(ChooseImage(images, gpu).value_or(-1));
  };
  EXPECT_EQ(chosen({{kPtx, 90, 'a'}, {kCubin, 90}}, 90), 1);
  EXPECT_EQ(chosen({{kCubin, 90}, {kCubin, 90, 'a'}}, 90), 1);
  EXPECT_EQ(chosen({{kCubin, 90}, {kCubin, 90}}, 90), 0);
  EXPECT_EQ(chosen({{kCubin, 80}, {kCubin, 86}, {kCubin, 87}, {kCubin, 90}}, 89), 1);
  EXPECT_EQ(chosen({{kCubin, 86}, {kPtx, 75}, {kPtx, 80}, {kPtx, 100}}, 90), 2);
  EXPECT_EQ(chosen({{kCubin, 100, 'a'}, {kCubin, 100, 'f'}}, 103), 1);
  EXPECT_EQ(
      chosen({{kPtx, 100, 'f'}, {kPtx, 90, 'a'}, {kCubin, 100}, {v1::MODULE_FORMAT_LTO, 120}}, 120),
      -1);
}

TEST(Image, ThorIsAFamilyOfItsOwnUnderBothNames) {
  const auto runs = [](ImageKind image, int gpu) { return WhyExcluded(image, gpu).empty(); };
  for (const char suffix : {'a', 'f'}) {
    EXPECT_TRUE(runs({v1::MODULE_FORMAT_PTX, 101, suffix}, 110));
    EXPECT_FALSE(runs({v1::MODULE_FORMAT_PTX, 101, suffix}, 103));
    EXPECT_FALSE(runs({v1::MODULE_FORMAT_PTX, 100, suffix}, 101));
  }
  EXPECT_TRUE(runs({v1::MODULE_FORMAT_PTX, 101}, 103));
  EXPECT_FALSE(runs({v1::MODULE_FORMAT_CUBIN, 100}, 101));
  EXPECT_FALSE(runs({v1::MODULE_FORMAT_CUBIN, 101, 'f'}, 103));
}

TEST(Cubin, CutShortAnywhereIsDamaged) {
  const std::string whole = RecordedModule("mix_04.cubin");
  EXPECT_EQ(ReadCubin(whole).value().facts.toolkit_version(), "12.8");
  for (size_t size = 0; size < whole.size(); size += 61) {
    EXPECT_TRUE(absl::IsDataLoss(ReadCubin(whole.substr(0, size)).status())) << size;
  }
}

// The driver gives 0 local bytes for a kernel that nvlink could give no stack bound.
TEST(Cubin, AStackWithNoBoundTakesNoLocalBytes) {
  const CodeImage cubin = ReadCubin(ReadFile(kTestData / "fuzz/recursive.cubin").value()).value();
  EXPECT_TRUE(cubin.facts.kernels(0).unbounded_stack());
  EXPECT_EQ(cubin.facts.kernels(0).local_bytes_per_thread(), 0);
}

TEST(Fatbin, UnpacksWithinItsLimit) {
  for (const char* name : {"mix_00.fatbin", "mix_01.fatbin", "nvcc_sass_80_90.fatbin"}) {
    const std::string bytes = RecordedModule(name);
    const FatbinEntry entry = IndexFatbin(bytes).value().entries.front();
    EXPECT_TRUE(IsCubin(UnpackImage(bytes, entry, entry.unpacked_bytes).value()));
    EXPECT_TRUE(
        absl::IsResourceExhausted(UnpackImage(bytes, entry, entry.unpacked_bytes - 1).status()));
    EXPECT_TRUE(absl::IsDataLoss(IndexFatbin(bytes.substr(0, bytes.size() - 1)).status()));
  }
}

TEST(NotAModule, SaysWhatTheBytesAre) {
  for (const auto& [bytes, what] :
       std::map<std::string, std::string>{{" \n", "empty"},
                                          {"__global__ void k() {}", "CUDA C++ source"},
                                          {"PK\x03\x04", "wheel"},
                                          {"\xef\xbb\xbf.version 8.0", "BOM"},
                                          {"\xff\xfe.", "UTF-16"},
                                          {"x\n\n.version 8.0", "line 3"}}) {
    EXPECT_THAT(ExplainNotAModule(bytes).message(), HasSubstr(what));
  }
}

TEST(Fuzzing, EveryKeptInputPassesEveryTarget) {
  int inputs = 0;
  for (const char* folder : {"fuzz", "built", "conformance/recorded/modules"}) {
    for (const auto& file : std::filesystem::directory_iterator(kTestData / folder)) {
      const std::string input = ReadFile(file.path()).value();
      for (const auto target : {fuzz::ptx, fuzz::compiler_log, fuzz::cubin, fuzz::fatbin}) {
        EXPECT_TRUE(target(input)) << file.path();
      }
      ++inputs;
    }
  }
  EXPECT_GT(inputs, 100);
}

}  // namespace
}  // namespace launchgate
