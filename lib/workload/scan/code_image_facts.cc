#include "lib/workload/scan/code_image_facts.h"

#include <set>

#include "launchgate/devices.h"
#include "lib/api/errors.h"
#include "lib/base/capability.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/module/code_image.h"

namespace launchgate {
namespace {

absl::Status TakeFacts(v1::ModuleFacts facts, ScanContext& context, v1::ImageFacts* image) {
  const uint64_t kept_bytes = context.kernels.Add(&facts, image);
  image->mutable_module()->MergeFrom(facts);
  return context.budget.Keep(kept_bytes);
}

}  // namespace

void SetKind(const ImageKind& kind, v1::ImageFacts* image) {
  image->set_format(kind.format);
  image->set_target(TargetName(kind));
}

absl::Status AddImageFacts(std::string_view bytes, ScanContext& context, v1::ImageFacts* image) {
  image->set_bytes(bytes.size());
  // Only a listing of kernels and a Triton kernel's launch tell of grid syncs.
  const bool is_bare = image->target().empty();
  const Detail detail =
      is_bare || context.options.all_kernels ? Detail::kCubinGridSyncs : Detail::kFigures;
  ABSL_ASSIGN_OR_RETURN(CodeImage read, ReadCodeImage(bytes, image->format(), detail));
  if (is_bare) SetKind(read.kind, image);
  return TakeFacts(std::move(read.facts), context, image);
}

absl::Status CompileImage(std::span<const ImageKind> kinds, size_t position,
                          absl::FunctionRef<absl::StatusOr<std::string>(int)> module,
                          ScanContext& context, v1::ImageFacts* image) {
  const ScanOptions& options = context.options;
  if (options.compiler == nullptr || image->format() != v1::MODULE_FORMAT_PTX ||
      image->kernel_names().empty()) {
    return absl::OkStatus();
  }
  std::set<int> done;
  for (const v1::ImageFacts& compiled : image->compiled()) done.insert(compiled.compiled_for());
  for (const v1::Device& device : options.devices) {
    const int capability = CapabilityOf(device.caps());
    if (ChooseImage(kinds, capability) != position || !done.insert(capability).second) continue;
    ABSL_ASSIGN_OR_RETURN(std::string bytes, module(capability));
    v1::InspectRequest request;
    request.set_device(RequestName(device));
    absl::StatusOr<v1::InspectResponse> response =
        options.compiler->Inspect(Module(std::move(bytes)), request);
    // PTX that is past one of the daemon's limits is unknown, and no error.
    if (!response.ok() && !IsPastLimit(response.status())) {
      return context.budget.End(response.status());
    }
    v1::Inspection inspection;
    inspection.mutable_verdict()->set_reason(
        response.ok() ? "the daemon gave no answer" : Printable(response.status().message()));
    if (response.ok() && response->inspections_size() == 1) {
      inspection.Swap(response->mutable_inspections(0));
    }
    v1::ImageFacts* compiled = image->add_compiled();
    compiled->set_compiled_for(capability);
    if (!inspection.has_module()) {
      *compiled->mutable_module() = image->module();
      compiled->set_unknown_reason(inspection.verdict().reason());
      continue;
    }
    v1::ModuleFacts facts = std::move(*inspection.mutable_module());
    facts.clear_digest();
    facts.clear_images();
    facts.clear_kernels_in_other_images();
    ABSL_RETURN_IF_ERROR(TakeFacts(std::move(facts), context, compiled));
  }
  return absl::OkStatus();
}

}  // namespace launchgate
