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

// Launches against GPUs, with the reasons below. Every launch is judged on every GPU.
class Matrix {
 public:
  explicit Matrix(const std::vector<v1::Device>& devices) : notes_(devices) {}

  void Add(const v1::LaunchResult& result);
  std::string Text() const;

 private:
  GpuNotes notes_;
  // Launch by launch, each with its title first.
  Table cells_;
  // The first launch with a GPU to a row, which reads better if there is no other.
  Table first_launch_;
};

}  // namespace launchgate::cli
