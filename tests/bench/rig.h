// What every measurement needs: a daemon, a clock, modules and launches.
#pragma once

#include <sys/types.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "launchgate/client.h"
#include "launchgate/v1/service.grpc.pb.h"

namespace launchgate::bench {

// By key, in the order measured.
using Figures = std::vector<std::pair<std::string, double>>;

// Each throws std::runtime_error: a benchmark with a failed call has no figure.
void Must(const absl::Status& status);
void Must(const grpc::Status& status);
template <typename Value>
Value Must(absl::StatusOr<Value> value) {
  Must(value.status());
  return *std::move(value);
}

pid_t Spawn(std::vector<std::string> arguments);

// A bare stub on a connection of its own.
std::unique_ptr<v1::LaunchGateService::Stub> Connect(const std::string& address);

class Daemon {
 public:
  // The node's GPUs if `live`, otherwise the h100-sxm profile. Returns once it serves.
  explicit Daemon(bool live, const std::vector<std::string>& flags = {});
  Daemon(const Daemon&) = delete;
  ~Daemon();

  const Client& client() const { return *client_; }
  std::unique_ptr<v1::LaunchGateService::Stub> Connect() const { return bench::Connect(address_); }
  // Removed with the daemon.
  const std::filesystem::path& folder() const { return folder_; }
  double seconds_to_ready() const { return seconds_to_ready_; }
  // A line of /proc/PID/status, such as "VmRSS", in MiB.
  double Memory(std::string_view key) const;

 private:
  void Stop();

  std::filesystem::path folder_;
  std::string address_;
  pid_t pid_ = 0;
  std::unique_ptr<Client> client_;
  double seconds_to_ready_ = 0;
};

// Another process, which answers every AdmitBatch with these bytes. It is soon ready.
class FloorServer {
 public:
  FloorServer(const std::filesystem::path& folder, const std::string& answer);
  FloorServer(const FloorServer&) = delete;
  ~FloorServer();

  const std::string& address() const { return address_; }

 private:
  std::string address_;
  pid_t pid_ = 0;
};

template <typename Work>
double Time(Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double Quantile(std::vector<double> samples, double quantile);

// The median seconds of each piece of work, run in turn so that noise falls on all alike.
template <typename... Work>
std::array<double, sizeof...(Work)> Alternate(int rounds, Work&&... work) {
  std::array<std::vector<double>, sizeof...(Work)> samples;
  for (int round = 0; round < rounds; ++round) {
    size_t i = 0;
    (samples[i++].push_back(Time(work)), ...);
  }
  std::array<double, sizeof...(Work)> medians{};
  std::ranges::transform(samples, medians.begin(),
                         [](const auto& each) { return Quantile(each, 0.5); });
  return medians;
}

// PTX that no call has given before, whose kernel `k` has a chain of so many operations.
std::string NewPtx(int operations);

// Seeded: plain, cooperative and cluster launches, of which about a tenth are rejected.
std::vector<v1::Launch> VariedLaunches(int count);

// Admits launches by digest, one at a time and in rotation.
class WarmAdmits {
 public:
  // Has the daemon compile the module.
  WarmAdmits(const Daemon& daemon, const Module& module, const std::vector<v1::Launch>& launches);
  void operator()();
  // An empty RPC on the same connection.
  void Ping() const;

 private:
  std::unique_ptr<v1::LaunchGateService::Stub> stub_;
  std::vector<v1::AdmitRequest> requests_;
  size_t next_ = 0;
};

// Seconds for each launch, of a prepared check over all of them.
double CheckAll(const PreparedKernel& kernel, const std::vector<LaunchSpec>& launches);
std::vector<LaunchSpec> Parsed(const std::vector<v1::Launch>& launches);

void MeasureWarm(bool live, Figures& figures);
void MeasureGrowth(bool live, Figures& figures);
void MeasureLive(Figures& figures);
void MeasurePrepared(Figures& figures);
// What a scheduler with no daemon would do for one launch.
void RunOneShot();
void MeasureTraced(Figures& figures);
// Prints the nanoseconds that a launch takes in a tight loop.
void RunLaunchLoop();
// The process of a FloorServer.
void RunFloorServer(const std::string& address, const std::filesystem::path& answer);

}  // namespace launchgate::bench
