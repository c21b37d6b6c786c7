// The results of many launches, as lines or as a table.
#pragma once

#include <string>
#include <vector>

#include "client/cli/render/gpu_notes.h"
#include "client/cli/render/terminal.h"
#include "launchgate/v1/report.pb.h"

namespace launchgate::cli {

// A line for one result among many, with its findings below it.
std::string ResultLines(const v1::LaunchResult& result);

// A table of launches against GPUs, with the reasons below. Every launch is judged on every GPU.
class Matrix {
 public:
  explicit Matrix(const std::vector<v1::Device>& devices) : notes_(devices) {}

  void Add(const v1::LaunchResult& result);
  std::string Text() const;

 private:
  GpuNotes notes_;
  // A row for each launch: its title, then a cell for each GPU.
  Table cells_;
  // The first launch with a row for each GPU. It is shown instead if there is only one launch.
  Table first_launch_;
};

}  // namespace launchgate::cli
