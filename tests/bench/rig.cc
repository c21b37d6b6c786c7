#include "tests/bench/rig.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <random>
#include <thread>

#include "absl/strings/str_cat.h"
#include "grpcpp/grpcpp.h"
#include "lib/base/file.h"

namespace launchgate::bench {

void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

void Must(const grpc::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.error_message());
}

pid_t Spawn(std::vector<std::string> arguments) {
  std::vector<char*> argv(arguments.size() + 1);
  std::ranges::transform(arguments, argv.begin(), [](std::string& text) { return text.data(); });
  pid_t pid = 0;
  Must(absl::ErrnoToStatus(posix_spawn(&pid, argv[0], nullptr, nullptr, argv.data(), environ),
                           arguments[0]));
  return pid;
}

Daemon::Daemon(bool live, const std::vector<std::string>& flags) {
  std::string folder = "/tmp/launchgate-bench-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) Must(absl::ErrnoToStatus(errno, folder));
  folder_ = folder;
  address_ = "unix:" + folder + "/socket";
  std::vector<std::string> arguments = {ProgramFolder() / "launchgated", "--listen=" + address_,
                                        "--metrics-listen=off", "--decision-log=/dev/null"};
  if (!live) arguments.emplace_back("--profile=h100-sxm");
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  try {
    seconds_to_ready_ = Time([&] {
      pid_ = Spawn(arguments);
      while (!std::filesystem::exists(folder_ / "socket.admin")) {
        if (waitpid(pid_, nullptr, WNOHANG) == pid_) {
          pid_ = 0;
          throw std::runtime_error("the daemon did not start");
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
      client_ = std::make_unique<Client>(Must(Client::Connect(address_)));
      Must(client_->ListDevices());
    });
  } catch (...) {
    Stop();
    throw;
  }
}

Daemon::~Daemon() { Stop(); }

void Daemon::Stop() {
  client_.reset();
  if (pid_ != 0 && kill(pid_, SIGTERM) == 0) waitpid(pid_, nullptr, 0);
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::unique_ptr<v1::LaunchGateService::Stub> Connect(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetMaxReceiveMessageSize(-1);
  return v1::LaunchGateService::NewStub(
      grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments));
}

double Daemon::Memory(std::string_view key) const {
  const std::string status = Must(ReadFile(absl::StrCat("/proc/", pid_, "/status")));
  const size_t at = status.find(key);
  if (at == std::string::npos) throw std::runtime_error(absl::StrCat("this kernel gives no ", key));
  return std::stod(status.substr(at + key.size() + 1)) / 1024;
}

double Quantile(std::vector<double> samples, double quantile) {
  std::ranges::sort(samples);
  return samples[static_cast<size_t>(quantile * static_cast<double>(samples.size() - 1))];
}

std::string NewPtx(int operations) {
  static std::atomic<int> made = 0;
  std::string text = absl::StrCat(R"(.version 8.0
.target sm_75
.address_size 64
.visible .entry k(.param .u64 data) {
.reg .b64 %p; .reg .b32 %a, %b;
ld.param.u64 %p, [data];
mov.u32 %a, )",
                                  ++made, ";\n");
  for (int i = 0; i < operations; ++i) {
    absl::StrAppend(&text, "ld.volatile.global.u32 %b, [%p+", 4 * i, "]; mad.lo.u32 %a, %a, %b, ",
                    i, ";\n");
  }
  return text + "st.global.u32 [%p], %a;\nret;\n}\n";
}

std::vector<v1::Launch> VariedLaunches(int count) {
  std::mt19937 random(1);
  const auto one_in = [&](unsigned n) { return random() % n == 0; };
  std::vector<v1::Launch> launches(count);
  for (v1::Launch& launch : launches) {
    launch.set_kernel("k");
    launch.set_cooperative(one_in(8));
    launch.add_grid(2 + 2 * (random() % (launch.cooperative() ? 100 : 5000)));
    launch.add_block(32 * (1 + random() % 16));
    launch.add_block(1 + random() % 2 + (one_in(20) ? 4 : 0));
    if (one_in(8)) launch.add_cluster(2);
    if (one_in(2)) launch.set_dynamic_shared_bytes(random() % 60000);
    launch.set_shared_opt_in(one_in(2));
  }
  return launches;
}

WarmAdmits::WarmAdmits(const Daemon& daemon, const Module& module,
                       const std::vector<v1::Launch>& launches)
    : stub_(daemon.Connect()) {
  const v1::Verdict first = Must(daemon.client().Admit(module, launches.front())).verdicts(0);
  if (!first.has_occupancy())
    throw std::runtime_error("no verdict to measure: " + first.DebugString());
  for (const v1::Launch& launch : launches) {
    requests_.emplace_back().mutable_module()->set_digest(module.digest());
    *requests_.back().mutable_launch() = launch;
  }
}

void WarmAdmits::operator()() {
  grpc::ClientContext context;
  std::array<char, 4096> block;
  google::protobuf::Arena arena(block.data(), block.size());
  Must(stub_->Admit(&context, requests_[next_++ % requests_.size()],
                    google::protobuf::Arena::Create<v1::AdmitResponse>(&arena)));
}

void WarmAdmits::Ping() const {
  grpc::ClientContext context;
  v1::PingResponse response;
  Must(stub_->Ping(&context, {}, &response));
}

double CheckAll(const PreparedKernel& kernel, const std::vector<LaunchSpec>& launches) {
  size_t decided = 0;
  const double seconds = Time([&] {
    for (const LaunchSpec& launch : launches)
      decided += kernel.Check(launch).decision != v1::DECISION_UNKNOWN ? 1 : 0;
  });
  if (decided != launches.size()) throw std::runtime_error("a prepared check was unknown");
  return seconds / static_cast<double>(launches.size());
}

std::vector<LaunchSpec> Parsed(const std::vector<v1::Launch>& launches) {
  std::vector<LaunchSpec> specs;
  specs.reserve(launches.size());
  for (const v1::Launch& launch : launches) specs.push_back(Must(ParseLaunch(launch)));
  return specs;
}

}  // namespace launchgate::bench
