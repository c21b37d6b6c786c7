// The host's CPU and memory limits, and where its programs are.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace launchgate {

// As many as the CPUs and the memory allow, by the limits of this process's cgroup (v1 or v2) and
// of those above it. `root` is where to find proc/ and sys/.
int DefaultWorkerCount(int cpus, uint64_t worker_memory_bytes,
                       const std::filesystem::path& root = "/");

// Absolute paths, looked for beside the running program and then on PATH; empty if not found.
std::string FindWorkerProgram();
std::string FindPtxas();

}  // namespace launchgate
