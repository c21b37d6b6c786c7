// Collects a part's gaps on one GPU, and words them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "launchgate/v1/check.pb.h"
#include "lib/check/part_index.h"

namespace launchgate {

inline constexpr std::string_view kRecordThere =
    "the job may choose otherwise on this GPU: record it there with `launchgate run --save`";

class GapList {
 public:
  GapList(const PartIndex& index, const v1::Device& device) : index_(index), device_(device) {}

  // Each gives the gap with these words, which is made if it is new. The caller adds its kernels.
  v1::Gap* NoCode(PartIndex::TargetSet held_in);
  v1::Gap* ForOtherGpus(PartIndex::TargetSet works_in);
  v1::Gap* NotChosen();
  v1::Gap* MayNotBeChosen();
  v1::Gap* Stub(v1::Stub stub, const ImageKind& image);
  v1::Gap* NotKnown(std::string_view why);
  v1::Gap* KernelNotFound(std::string_view name);
  v1::Gap* OtherProcessor(std::string_view processor);
  v1::Gap* Violated(v1::GapKind kind, const v1::Violation& violation,
                    std::string_view driver_error);

  // The worst kinds first, and within a kind those furthest past a limit or with most kernels.
  void MoveTo(v1::PartCheck* check);

 private:
  v1::Gap* Worded(v1::GapKind kind, v1::Code code, std::string_view message, std::string_view fix,
                  std::string_view driver_error = "");
  const std::string& gpu() const { return device_.caps().derived().native_sm(); }

  const PartIndex& index_;
  const v1::Device& device_;
  std::map<std::pair<v1::GapKind, std::string>, v1::Gap> gaps_;
};

// What a gap makes of a part in which other kernels work, without --strict.
v1::Decision EffectOf(v1::GapKind kind);

}  // namespace launchgate
