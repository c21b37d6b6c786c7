// The figures whose baseline is the driver itself.

#include <sys/wait.h>

#include <atomic>
#include <thread>

#include "lib/base/file.h"
#include "lib/base/parallel.h"
#include "lib/cuda/driver.h"
#include "lib/policy/shape.h"
#include "lib/worker/host.h"
#include "tests/bench/rig.h"
#include "tests/c_library.h"

namespace launchgate::bench {
namespace {

// A kernel loaded in a context of this process, and what a launcher would ask the driver about it.
class InProcess {
 public:
  InProcess(const Driver& driver, const std::string& ptx)
      : driver_(driver),
        get_attribute_(
            reinterpret_cast<decltype(get_attribute_)>(driver.Find("cuFuncGetAttribute"))) {
    CUcontext context = nullptr;
    CUmodule module = nullptr;
    Must(LG_CUDA(driver_, cuDevicePrimaryCtxRetain, &context, 0));
    Must(LG_CUDA(driver_, cuCtxSetCurrent, context));
    Must(LG_CUDA(driver_, cuModuleLoadData, &module, ptx.c_str()));
    Must(LG_CUDA(driver_, cuModuleGetFunction, &function_, module, "k"));
  }
  InProcess(const InProcess&) = delete;
  ~InProcess() { driver_.cuDevicePrimaryCtxRelease(0); }

  // All that a launcher needs, if it has kept the kernel's and the device's attributes.
  void AskOccupancy(const LaunchSpec& launch) const {
    int blocks = 0;
    if (driver_.cuOccupancyMaxActiveBlocksPerMultiprocessor(
            &blocks, function_, static_cast<int>(Volume(launch.block)),
            launch.dynamic_shared_bytes) != CUDA_SUCCESS) {
      throw std::runtime_error("the driver's occupancy call failed");
    }
  }

  void Ask(const LaunchSpec& launch) const {
    int value = 0;
    int failures = 0;
    for (const auto attribute :
         {CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, CU_FUNC_ATTRIBUTE_NUM_REGS,
          CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES}) {
      failures |= get_attribute_(&value, attribute, function_);
    }
    for (const auto attribute :
         {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
          CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
          CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH}) {
      failures |= driver_.cuDeviceGetAttribute(&value, attribute, 0);
    }
    if (failures != 0) throw std::runtime_error("a call of the driver failed");
    AskOccupancy(launch);
  }

 private:
  const Driver& driver_;
  decltype(&cuFuncGetAttribute) get_attribute_;
  CUfunction function_ = nullptr;
};

void Jit(const Driver& driver, const std::string& ptx) {
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  Must(LG_CUDA(driver, cuLibraryLoadData, &library, ptx.c_str(), nullptr, nullptr, 0, nullptr,
               nullptr, 0));
  Must(LG_CUDA(driver, cuLibraryGetKernel, &kernel, library, "k"));
  Must(LG_CUDA(driver, cuLibraryUnload, library));
}

// The size of module that the JIT takes about 100 ms over.
int Calibrate(const Driver& driver) {
  int operations = 500;
  for (int round = 0; round < 6; ++round) {
    const auto [seconds] = Alternate(3, [&] { Jit(driver, NewPtx(operations)); });
    operations = static_cast<int>(operations * std::pow(0.1 / seconds, 0.7));
  }
  return operations;
}

void AdmitNew(const Daemon& daemon, int count, int operations) {
  const v1::Launch launch = VariedLaunches(1)[0];
  std::vector<Module> modules;
  v1::AdmitBatchRequest batch;
  for (int i = 0; i < count; ++i) {
    modules.emplace_back(NewPtx(operations));
    batch.add_items()->set_module(i);
    *batch.mutable_items(i)->mutable_launch() = launch;
  }
  v1::AdmitBatchResponse response;
  Must(daemon.client().AdmitBatch(modules, batch, &response));
  for (const v1::Verdict& verdict : response.verdicts()) {
    if (!verdict.has_occupancy()) throw std::runtime_error("no verdict: " + verdict.reason());
  }
}

void MeasureCold(const Driver& driver, int operations, Figures& figures) {
  const Daemon one(true, {"--workers=1"});
  const Daemon eight(true, {"--workers=8"});
  const v1::Launch launch = VariedLaunches(1)[0];
  const auto admit = [&] { Must(one.client().Admit(Module(NewPtx(operations)), launch)); };
  const double first = Time(admit);
  const auto [cold, jit] = Alternate(21, admit, [&] { Jit(driver, NewPtx(operations)); });
  const auto [serial, parallel] = Alternate(
      5, [&] { AdmitNew(one, 32, operations); }, [&] { AdmitNew(eight, 32, operations); });
  figures.insert(figures.end(), {{"cold_over_jit", cold / jit},
                                 {"cold_with_no_worker_over_jit", first / jit},
                                 {"jit_ms", jit * 1e3},
                                 {"parallel_cold_speedup", serial / parallel}});
}

void MeasureBusy(const Daemon& daemon, WarmAdmits& admit, int operations, Figures& figures) {
  const int workers = DefaultWorkerCount(UsableCpus(), uint64_t{2} << 30);
  std::vector<double> idle;
  std::vector<double> busy;
  AdmitNew(daemon, 2 * workers, operations);
  for (int round = 0; round < 5; ++round) {
    for (int i = 0; i < 2000; ++i) idle.push_back(Time(admit));
    // Eight modules for each worker, of which the last round can leave some idle.
    std::atomic<bool> compiling = true;
    const std::jthread load([&] {
      AdmitNew(daemon, 8 * workers, operations);
      compiling = false;
    });
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    for (int i = 0; i < 2000 && compiling; ++i) busy.push_back(Time(admit));
  }
  figures.emplace_back("busy_over_idle_p99", Quantile(busy, 0.99) / Quantile(idle, 0.99));
}

}  // namespace

void RunOneShot() {
  const Driver driver = Must(Driver::Load());
  InProcess(driver, NewPtx(8)).Ask({.block = {256}});
}

void MeasureLive(Figures& figures) {
  // The JIT's disk cache would answer in place of the compiler.
  setenv("CUDA_CACHE_DISABLE", "1", 1);
  const Driver driver = Must(Driver::Load());
  const int operations = Calibrate(driver);
  MeasureCold(driver, operations, figures);

  const Daemon daemon(true);
  const Module module(NewPtx(8));
  const std::vector<v1::Launch> launches = VariedLaunches(1000);
  WarmAdmits admit(daemon, module, launches);
  MeasureBusy(daemon, admit, operations, figures);

  const auto one_shot = [] {
    int status = 0;
    waitpid(Spawn({ProgramFolder() / "launchgate_bench", "--one-shot"}), &status, 0);
    if (status != 0) throw std::runtime_error("the one-shot process failed");
  };
  const auto [fresh, hundred] = Alternate(5, one_shot, [&] {
    for (int i = 0; i < 100; ++i) admit();
  });
  figures.emplace_back("one_shot_over_warm", 100 * fresh / hundred);
}

void MeasurePrepared(Figures& figures) {
  const Driver driver = Must(Driver::Load());
  const Daemon daemon(true);
  const Module module(NewPtx(8));
  const InProcess in_process(driver, module.bytes());
  const PreparedKernel prepared = Must(daemon.client().Prepare(module, "k"));
  const std::string blob = Must(daemon.client().PrepareBlob(module, "k")).blob();
  const CKernel c_kernel = OpenBlob(blob);

  const std::vector<LaunchSpec> specs = Parsed(VariedLaunches(1000));
  std::vector<launchgate_launch> c_launches;
  // Naming the job's driver sends a launch through every rule, as a reject or a contract does.
  std::vector<LaunchSpec> not_plain = specs;
  for (LaunchSpec& spec : not_plain) {
    c_launches.push_back(ToC(spec));
    spec.driver_cuda_version = 128;
  }
  const auto check_in_c = [&] {
    launchgate_result result;
    for (const launchgate_launch& launch : c_launches) {
      if (!launchgate_check(c_kernel.get(), &launch, &result) &&
          result.decision != LAUNCHGATE_REJECT) {
        throw std::runtime_error(result.reason);
      }
    }
  };
  const auto [ours, in_c, every_rule, occupancy, with_attributes, open] = Alternate(
      2001, [&] { CheckAll(prepared, specs); }, check_in_c, [&] { CheckAll(prepared, not_plain); },
      [&] {
        for (const LaunchSpec& spec : specs) in_process.AskOccupancy(spec);
      },
      [&] {
        for (const LaunchSpec& spec : specs) in_process.Ask(spec);
      },
      [&] { OpenBlob(blob); });
  const double to_ns = 1e9 / static_cast<double>(specs.size());
  figures.insert(figures.end(), {{"prepared_over_occupancy", ours / occupancy},
                                 {"c_check_over_occupancy", in_c / occupancy},
                                 {"every_rule_over_occupancy", every_rule / occupancy},
                                 {"blob_open_over_occupancy", open * 1e9 / (occupancy * to_ns)},
                                 {"occupancy_ns", occupancy * to_ns},
                                 {"prepared_over_driver", ours / with_attributes},
                                 {"driver_ns", with_attributes * to_ns}});
}

}  // namespace launchgate::bench
