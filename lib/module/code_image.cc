#include "lib/module/code_image.h"

#include "lib/module/cubin.h"
#include "lib/module/ptx.h"

namespace launchgate {

absl::StatusOr<CodeImage> ReadCodeImage(std::string_view bytes, v1::ModuleFormat format,
                                        Detail detail) {
  if (format == v1::MODULE_FORMAT_CUBIN) return ReadCubin(bytes, detail != Detail::kFigures);
  if (format != v1::MODULE_FORMAT_PTX) return CodeImage{{format}};
  const std::string_view text = UpToNul(bytes);
  const bool with_directives = detail == Detail::kPtxDirectives;
  const PtxDirectives ptx = with_directives ? ReadPtxDirectives(text) : ReadPtxHeader(text);
  if (ptx.version.empty()) return absl::DataLossError("its PTX has no .version");
  CodeImage image{ptx.target};
  image.facts.set_ptx_version(ptx.version);
  image.facts.set_global_bytes(ptx.declared_global_bytes);
  for (const auto& [name, declared] : ptx.entries) {
    (*image.facts.add_kernels() = declared).set_name(name);
  }
  (with_directives ? MarkEffectsFromPtx : ListPtxKernels)(text, &image.facts);
  return image;
}

}  // namespace launchgate
