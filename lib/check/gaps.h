// Collects and words the gaps of one part on one GPU. A gap is a reason why kernels may not work.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "launchgate/v1/check.pb.h"
#include "lib/check/part_index.h"

namespace launchgate {

class GapList {
 public:
  GapList(const PartIndex& index, const v1::Device& device) : index_(index), device_(device) {}

  // Each method returns the gap with its wording, made on first use. The caller adds the kernels.
  v1::Gap* NoCode(PartIndex::TargetSet held_in);
  v1::Gap* ForOtherGpus(PartIndex::TargetSet works_in);
  v1::Gap* NotChosen();
  v1::Gap* MayNotBeChosen();
  v1::Gap* Stub(v1::Stub stub, const ImageKind& image);
  v1::Gap* NotKnown(std::string_view why, v1::MissingFact missing = {});
  v1::Gap* KernelNotFound(std::string_view name);
  v1::Gap* NoKernel();
  v1::Gap* Violated(v1::GapKind kind, const v1::Violation& violation,
                    std::string_view driver_error);

  // Sorts the gaps: the worst kinds first, then those furthest past a limit or with most kernels.
  void MoveTo(v1::PartCheck* check);

 private:
  v1::Gap* Worded(v1::GapKind kind, v1::Code code, std::string_view message, std::string_view fix,
                  std::string_view driver_error = "");
  const std::string& gpu() const { return device_.caps().derived().native_sm(); }

  const PartIndex& index_;
  const v1::Device& device_;
  std::map<std::pair<v1::GapKind, std::string>, v1::Gap> gaps_;
};

}  // namespace launchgate
