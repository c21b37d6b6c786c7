#pragma once

#include <string>
#include <vector>

#include "launchgate/v1/verdict.pb.h"

namespace launchgate::cli {

// The short names of a table's GPUs, and the findings that are printed below it.
class GpuNotes {
 public:
  explicit GpuNotes(const std::vector<v1::Device>& devices);

  // "h100-sxm" or "gpu0", distinct from the other names, with a star for published figures.
  const std::string& name(size_t device) const { return names_[device]; }
  const std::vector<std::string>& names() const { return names_; }

  // Takes a launch's verdicts in the order of the devices. GPUs with the same findings share a
  // note.
  void Add(const std::string& title, size_t device, const v1::Verdict& verdict);

  // Explains the star, if any name has one.
  std::string Footnote() const;
  std::string Text() const;

 private:
  struct Note {
    std::string heading;
    std::string findings;
  };

  std::vector<std::string> names_;
  bool any_published_ = false;
  std::vector<Note> notes_;
  // The first of the notes that are about the current launch.
  size_t current_ = 0;
};

}  // namespace launchgate::cli
