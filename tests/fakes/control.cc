#include "tests/fakes/control.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <nlohmann/json.hpp>
#include <sstream>
#include <thread>

namespace launchgate::fakes {
namespace {

std::string InFolder(const std::string& name) {
  const char* folder = std::getenv("FAKE_GPUS");
  if (folder == nullptr) std::abort();
  return std::string(folder) + "/" + name;
}

Gpu ParseGpu(const nlohmann::json& json) {
  Gpu gpu{json.at("uuid"),  json.at("name"),         json.at("pci_address"),
          json.at("fault"), json.at("total_memory"), json.at("free_memory")};
  for (const auto& [number, value] : json.at("attributes").items()) {
    gpu.attributes[static_cast<CUdevice_attribute>(std::stoi(number))] = value;
  }
  for (const auto& row : json.at("cluster_occupancy")) {
    row.at("active_clusters_for_size_1_to_16")
        .get_to(gpu.active_clusters[std::min(row.at("blocks_per_sm").get<int>(), 8)]);
  }
  return gpu;
}

}  // namespace

Machine ReadMachine() {
  static std::mutex mutex;
  static std::string parsed;
  static Machine machine;
  std::ostringstream text;
  text << std::ifstream(InFolder("control.json")).rdbuf();
  const std::scoped_lock lock(mutex);
  if (text.view() != parsed) {
    parsed = text.str();
    const auto json = nlohmann::json::parse(parsed);
    machine = {json.at("ptxas"), json.at("driver_version"), json.at("driver_api_version"),
               json.at("fault")};
    for (const auto& gpu : json.at("gpus")) machine.gpus.push_back(ParseGpu(gpu));
  }
  return machine;
}

std::optional<Gpu> ReachGpu(const std::string& uuid) {
  for (;; Pause()) {
    const Machine machine = ReadMachine();
    const auto gpu = std::ranges::find(machine.gpus, uuid, &Gpu::uuid);
    if (gpu == machine.gpus.end() || gpu->fault == "lost") return std::nullopt;
    if (gpu->fault != "hang") return *gpu;
  }
}

void Pause() { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }

int OpenHandle(const std::string& name) {
  return open(InFolder(name).c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
}

void Record(const std::string& event, const std::string& uuid) {
  std::ofstream(InFolder("events"), std::ios::app) << event + " " + uuid + "\n";
}

}  // namespace launchgate::fakes
