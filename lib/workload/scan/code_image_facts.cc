#include "lib/workload/scan/code_image_facts.h"

#include <set>

#include "lib/base/capability.h"
#include "lib/base/status.h"
#include "lib/module/code_image.h"
#include "lib/workload/binary_scan.h"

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
  for (const v1::Device& device : options.devices) {
    const int capability = CapabilityOf(device.caps());
    if (ChooseImage(kinds, capability) != position || !done.insert(capability).second) continue;
    ABSL_ASSIGN_OR_RETURN(std::string bytes, module(capability));
    absl::StatusOr<v1::Inspection> inspection =
        InspectOnDevice(*options.compiler, Module(std::move(bytes)), device, {});
    if (!inspection.ok()) return context.budget.End(inspection.status());
    v1::ImageFacts* compiled = image->add_compiled();
    compiled->set_compiled_for(capability);
    if (!inspection->has_module()) {
      *compiled->mutable_module() = image->module();
      compiled->set_unknown_reason(inspection->verdict().reason());
      continue;
    }
    v1::ModuleFacts facts = std::move(*inspection->mutable_module());
    facts.clear_digest();
    facts.clear_images();
    facts.clear_kernels_in_other_images();
    ABSL_RETURN_IF_ERROR(TakeFacts(std::move(facts), context, compiled));
  }
  return absl::OkStatus();
}

}  // namespace launchgate
