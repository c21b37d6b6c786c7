// The steps that several commands share.
#pragma once

#include "client/cli/commands/interrupt_guard.h"
#include "client/cli/options.h"
#include "client/cli/render/progress.h"
#include "client/cli/render/terminal.h"
#include "launchgate/evaluate.h"

namespace launchgate::cli {

// A client, and the GPUs that a command is about.
struct Connection {
  Client client;
  DeviceSelection selection;
};

absl::StatusOr<Client> MakeClient(const Options& options);
absl::StatusOr<Connection> Connect(const Options& options);

// Whether the command line itself names a daemon, a profile, a site file or a device.
bool NamesGpus(const Options& options);

// The scan shows its progress on `progress`, which must outlive the scan.
ScanOptions ScanOptionsOf(const Options& options, Progress& progress);

// Reads the paths, or the --batch file.
absl::StatusOr<Workload> ReadInput(const Options& options);

// Reads container images with the options, which must outlive the reader.
PodPlacer::ImageReader ImageReaderOf(const Options& options);

// To standard error.
void PrintWarnings(std::span<const std::string> warnings);

// Prints the workload's notes. Set `to_stderr` where standard output is for a program.
void PrintNotes(const v1::Workload& workload, bool to_stderr);

int ExitStatus(v1::Decision decision);

}  // namespace launchgate::cli
