#include "client/cli/render/gpu_notes.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "client/cli/render/verdict.h"
#include "launchgate/devices.h"
#include "lib/base/text.h"

namespace launchgate::cli {

GpuNotes::GpuNotes(const std::vector<v1::Device>& devices) {
  for (const v1::Device& device : devices) {
    std::string& name = names_.emplace_back(Printable(device.profile(), 60));
    if (name.empty()) {
      name = "gpu" + RequestName(device);
    } else if (std::ranges::count(devices, device.profile(), &v1::Device::profile) > 1) {
      name += "/" + RequestName(device);
    }
    if (device.source() != v1::SOURCE_PUBLISHED) continue;
    name += '*';
    any_published_ = true;
  }
}

void GpuNotes::Add(const std::string& title, size_t device, const v1::Verdict& verdict) {
  if (device == 0) current_ = notes_.size();
  std::string findings = Aligned(Findings(verdict), "  ");
  if (findings.empty()) return;
  for (size_t i = current_; i < notes_.size(); ++i) {
    if (notes_[i].findings == findings)
      return absl::StrAppend(&notes_[i].heading, ", ", names_[device]);
  }
  notes_.push_back({absl::StrCat(title, " on ", names_[device]), std::move(findings)});
}

std::string GpuNotes::Footnote() const {
  return any_published_ ? "* From published figures, not measured.\n" : "";
}

std::string GpuNotes::Text() const {
  std::string text;
  for (const Note& note : notes_) absl::StrAppend(&text, "\n", note.heading, ":\n", note.findings);
  return text;
}

}  // namespace launchgate::cli
