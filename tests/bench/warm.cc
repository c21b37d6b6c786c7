// The figures of a warm daemon, and how they grow. None needs a GPU.

#include <thread>

#include "absl/strings/str_cat.h"
#include "lib/base/parallel.h"
#include "tests/bench/rig.h"

namespace launchgate::bench {
namespace {

constexpr int kLaunches = 1000;

// Sends one batch, again and again, and reads every verdict into memory as a scheduler would.
class Batches {
 public:
  Batches(std::unique_ptr<v1::LaunchGateService::Stub> stub, const Module& module,
          const std::vector<v1::Launch>& launches, bool brief)
      : stub_(std::move(stub)), block_(launches.size() * 2048) {
    request_.add_modules()->set_digest(module.digest());
    request_.set_brief(brief);
    for (const v1::Launch& launch : launches) *request_.add_items()->mutable_launch() = launch;
  }

  void operator()() {
    grpc::ClientContext context;
    google::protobuf::Arena arena(block_.data(), block_.size());
    auto* response = google::protobuf::Arena::Create<v1::AdmitBatchResponse>(&arena);
    Must(stub_->AdmitBatch(&context, request_, response));
    if (response->verdicts_size() != request_.items_size())
      throw std::runtime_error("verdicts are missing");
  }

  // Waits for the server, and returns its answer's bytes.
  std::string Answer() {
    grpc::ClientContext context;
    context.set_wait_for_ready(true);
    context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(30));
    v1::AdmitBatchResponse response;
    Must(stub_->AdmitBatch(&context, request_, &response));
    return response.SerializeAsString();
  }

 private:
  std::unique_ptr<v1::LaunchGateService::Stub> stub_;
  std::vector<char> block_;
  v1::AdmitBatchRequest request_;
};

// Instances of one template, whose long names differ only in two numbers.
Module TemplatedKernels(int count) {
  std::string text = ".version 8.0\n.target sm_75\n.address_size 64\n";
  for (int i = 0; i < count; ++i) {
    absl::StrAppend(&text, ".visible .entry _ZN4blas4gemm6kernelINS_5ShapeILi", 8 * (1 + i / 32),
                    "ELi", 8 * (1 + i % 32),
                    "ELi32EEENS_6layout8RowMajorENS4_11ColumnMajorEfEEvPT2_(.param .u64 data) "
                    "{ ret; }\n");
  }
  return Module(text);
}

// Each launch is of another kernel, named as a traceback would name it.
double LargeModuleOverEmpty(const Daemon& daemon) {
  const Module module = TemplatedKernels(kLaunches);
  const v1::ModuleFacts facts = Must(daemon.client().Inspect(module)).inspections(0).module();
  std::vector<v1::Launch> launches = VariedLaunches(kLaunches);
  for (int i = 0; i < kLaunches; ++i)
    launches[i].set_kernel(facts.kernels().at(i).demangled_name());
  WarmAdmits admit(daemon, module, launches);
  const auto [warm, empty] = Alternate(10000, admit, [&] { admit.Ping(); });
  return warm / empty;
}

void MeasureCacheGrowth(bool live, Figures& figures) {
  const std::vector<v1::Launch> launches = VariedLaunches(kLaunches);
  const Daemon few(live);
  const Daemon many(live);
  // Each daemon is asked about all of its modules in rotation.
  const auto fill = [&](const Daemon& daemon, int count) {
    std::vector<Module> modules;
    v1::AdmitBatchRequest batch;
    for (int i = 0; i < count; ++i) {
      modules.emplace_back(NewPtx(1));
      batch.add_items()->set_module(i);
      *batch.mutable_items(i)->mutable_launch() = launches[0];
    }
    v1::AdmitBatchResponse response;
    Must(daemon.client().AdmitBatch(modules, batch, &response));
    return [&, modules, stub = std::shared_ptr(daemon.Connect()), next = size_t{0}]() mutable {
      grpc::ClientContext context;
      v1::AdmitRequest request;
      v1::AdmitResponse verdict;
      request.mutable_module()->set_digest(modules[++next % modules.size()].digest());
      *request.mutable_launch() = launches[next % launches.size()];
      Must(stub->Admit(&context, request, &verdict));
    };
  };
  const auto [with_few, with_many] = Alternate(10000, fill(few, 10), fill(many, 10000));
  figures.emplace_back("warm_10000_over_10_modules", with_many / with_few);
  // Past the time at which the daemon gives freed memory back.
  std::this_thread::sleep_for(std::chrono::seconds(6));
  figures.emplace_back("idle_mib_with_10000_modules", many.Memory("VmRSS"));
}

void MeasureThroughput(const Daemon& daemon, const Module& module, Figures& figures) {
  constexpr int kCallsEach = 1000;
  const std::vector<v1::Launch> launches = VariedLaunches(kLaunches);
  std::vector<WarmAdmits> callers;
  callers.reserve(UsableCpus());
  for (int i = 0; i < UsableCpus(); ++i) callers.emplace_back(daemon, module, launches);
  const auto on = [&](size_t threads, auto call) {
    return [&, threads, call] {
      ParallelFor(threads, threads, [&](size_t i) {
        for (int n = 0; n < kCallsEach; ++n) std::invoke(call, callers[i]);
      });
    };
  };
  const auto [one, all, empty] =
      Alternate(7, on(1, &WarmAdmits::operator()), on(callers.size(), &WarmAdmits::operator()),
                on(callers.size(), &WarmAdmits::Ping));
  figures.emplace_back("throughput_all_cores_over_one",
                       static_cast<double>(callers.size()) * one / all);
  figures.emplace_back("throughput_over_empty", empty / all);
}

// Time and the daemon's peak memory, above that of a daemon that has done the least of such work.
template <typename MakeWork>
void MeasureTenfold(bool live, const std::string& what, int usual, MakeWork make,
                    Figures& figures) {
  const Daemon least(live);
  const Daemon small(live);
  const Daemon large(live);
  const auto [ignored, once, tenfold] =
      Alternate(15, make(least, 1), make(small, usual), make(large, 10 * usual));
  const double floor = least.Memory("VmHWM");
  figures.emplace_back("tenfold_" + what + "_time", tenfold / once);
  figures.emplace_back(what + "_mib", small.Memory("VmHWM") - floor);
  figures.emplace_back("tenfold_" + what + "_mib", large.Memory("VmHWM") - floor);
}

}  // namespace

void MeasureWarm(bool live, Figures& figures) {
  const Daemon daemon(live);
  const Module module(NewPtx(8));
  const std::vector<v1::Launch> launches = VariedLaunches(kLaunches);
  const std::vector<LaunchSpec> specs = Parsed(launches);
  WarmAdmits admit(daemon, module, launches);
  const PreparedKernel prepared = Must(daemon.client().Prepare(module, "k"));
  const auto ping = [&] { admit.Ping(); };

  Alternate(500, admit, ping);
  const auto [warm, empty] = Alternate(10000, admit, ping);
  const auto singles = [&] {
    for (int i = 0; i < kLaunches / 10; ++i) admit();
  };
  Batches full_batches(daemon.Connect(), module, launches, false);
  const FloorServer ready_made(daemon.folder(), full_batches.Answer());
  Batches floor_batches(Connect(ready_made.address()), module, launches, false);
  floor_batches.Answer();
  const auto [one_by_one, brief] =
      Alternate(100, singles, Batches(daemon.Connect(), module, launches, true));
  const auto [full, floor] = Alternate(500, full_batches, floor_batches);
  std::vector<double> rpcs;
  std::vector<double> checks;
  for (int round = 0; round < 100; ++round) {
    for (int i = 0; i < 20; ++i) rpcs.push_back(Time(admit));
    checks.push_back(CheckAll(prepared, specs));
  }
  figures.insert(figures.end(), {{"warm_over_empty", warm / empty},
                                 {"large_module_warm_over_empty", LargeModuleOverEmpty(daemon)},
                                 {"batch_over_single", 10 * one_by_one / brief},
                                 {"full_batch_over_single", 10 * one_by_one / full},
                                 {"full_batch_over_floor", full / floor},
                                 {"floor_us", floor * 1e6},
                                 {"rpc_over_prepared", Quantile(rpcs, 0.5) / Quantile(checks, 0.5)},
                                 {"empty_us", empty * 1e6},
                                 {"warm_us", warm * 1e6},
                                 {"prepared_ns", Quantile(checks, 0.5) * 1e9},
                                 {"ready_seconds", daemon.seconds_to_ready()}});
}

void MeasureGrowth(bool live, Figures& figures) {
  const Module module(NewPtx(8));
  MeasureThroughput(Daemon(live), module, figures);
  MeasureTenfold(
      live, "batch", kLaunches,
      [&](const Daemon& daemon, int size) {
        const std::vector<v1::Launch> launches = VariedLaunches(size);
        Must(daemon.client().Admit(module, launches[0]));
        return Batches(daemon.Connect(), module, launches, false);
      },
      figures);
  // Blank space costs the compiler next to nothing, which leaves launchgate's own part.
  MeasureTenfold(
      live, "module", 2 << 20,
      [&](const Daemon& daemon, int size) {
        return [&daemon, size] {
          Must(daemon.client().Inspect(Module(NewPtx(1) + std::string(size, '\n'))));
        };
      },
      figures);
  MeasureCacheGrowth(live, figures);
}

}  // namespace launchgate::bench
