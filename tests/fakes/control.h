// The machine that the test libraries act out: $FAKE_GPUS/control.json, which FakeGpus in
// tests/fake_gpus.py writes and describes.
#ifndef LAUNCHGATE_TESTS_FAKES_CONTROL_H_
#define LAUNCHGATE_TESTS_FAKES_CONTROL_H_

#include <cuda.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace launchgate::fakes {

struct Gpu {
  bool is_mig_instance() const { return uuid.starts_with("MIG-"); }

  std::string uuid;
  std::string name;
  std::string pci_address;
  std::string fault;
  uint64_t total_memory = 0;
  uint64_t free_memory = 0;
  std::map<CUdevice_attribute, int> attributes;
  // By blocks per SM, up to 8; then by cluster size, from 1.
  std::map<int, std::vector<int>> active_clusters;
};

struct Machine {
  std::string ptxas;
  std::string driver_version;
  int driver_api_version = 0;
  std::string fault;
  std::vector<Gpu> gpus;
};

// As the file has it now.
Machine ReadMachine();

// Blocks while that GPU's fault is "hang". Empty once it is lost.
std::optional<Gpu> ReachGpu(const std::string& uuid);

// A short sleep, between two looks at the file.
void Pause();

// Opens a file of this name in the folder, which tests look for among a process's descriptors.
int OpenHandle(const std::string& name);

// Appends a line to the folder's file of events.
void Record(const std::string& event, const std::string& uuid);

}  // namespace launchgate::fakes

#endif  // LAUNCHGATE_TESTS_FAKES_CONTROL_H_
