#include "absl/strings/str_join.h"
#include "client/cli/render/command_text.h"
#include "client/cli/render/verdict.h"
#include "lib/base/text.h"
#include "lib/policy/kernel_names.h"
#include "lib/policy/shape.h"
#include "lib/policy/warnings.h"

namespace launchgate::cli {
namespace {

using absl::StrAppend;
using absl::StrCat;

std::string FormatText(v1::ModuleFormat format) {
  if (format == v1::MODULE_FORMAT_PTX) return "PTX";
  return EnumWords(v1::ModuleFormat_Name(format), "MODULE_FORMAT_");
}

std::string Demands(const v1::KernelFacts& kernel) {
  std::vector<std::string> demands;
  if (kernel.launch_bound_threads() != 0) {
    demands.push_back(StrCat("at most ", kernel.launch_bound_threads(), " threads"));
  }
  if (!kernel.required_block().empty()) {
    demands.push_back("block " + ShapeText(ShapeOf(kernel.required_block())));
  }
  if (!kernel.required_cluster().empty()) {
    demands.push_back("cluster " + ShapeText(ShapeOf(kernel.required_cluster())));
  } else if (kernel.explicit_cluster()) {
    demands.emplace_back("a cluster");
  }
  if (kernel.max_cluster_rank() != 0) {
    demands.push_back(StrCat("clusters of at most ", kernel.max_cluster_rank()));
  }
  if (kernel.syncs_grid()) demands.emplace_back("a cooperative launch");
  if (kernel.uses_tensor_memory()) demands.emplace_back("tensor memory");
  if (!kernel.unresolved_symbol().empty()) {
    demands.push_back("undefined " + Printable(kernel.unresolved_symbol(), 100));
  }
  return demands.empty() ? "-" : absl::StrJoin(demands, ", ");
}

std::string BothNames(const v1::KernelFacts& kernel) {
  if (kernel.demangled_name().empty()) return Printable(kernel.name());
  return StrCat(Printable(kernel.demangled_name()), "  [", Printable(kernel.name()), "]");
}

std::string KernelTable(const v1::ModuleFacts& module) {
  if (module.kernels().empty()) return "";
  // Names come last: they can be thousands of characters long.
  Table rows = {{"REGISTERS", "SHARED", "LOCAL", "SPILLS", "BARRIERS", "NEEDS", "KERNEL"}};
  for (const v1::KernelFacts& kernel : module.kernels()) {
    std::string name = BothNames(kernel);
    if (kernel.stub() != v1::STUB_UNSPECIFIED) {
      name = StrCat(Colored(v1::DECISION_REJECT, "STUB"), " (only ", StubVerb(kernel.stub()), ")  ",
                    name);
    }
    // A scan does not compile PTX.
    if (kernel.registers_per_thread() == 0 && !kernel.targets().empty()) {
      rows.push_back({"?", "?", "?", "?", "?", "the JIT", name});
      continue;
    }
    rows.push_back(
        {kernel.registers_per_thread() != 0 ? StrCat(kernel.registers_per_thread()) : "?",
         StrCat(kernel.static_shared_bytes()), StrCat(kernel.local_bytes_per_thread()),
         kernel.has_spill_bytes() ? StrCat(kernel.spill_bytes()) : "?", StrCat(kernel.barriers()),
         Demands(kernel), name});
  }
  return "\n" + Aligned(rows, "  ");
}

std::string TargetTable(const v1::PartSummary& part) {
  Table rows = {{"TARGET", "IMAGES", "KERNELS", "STUBS", "SIZE"}};
  for (const v1::TargetSummary& target : part.targets()) {
    rows.push_back({target.target(), StrCat(target.images()),
                    target.has_kernels() ? StrCat(target.kernels()) : "?",
                    target.has_kernels() ? StrCat(target.stubs()) : "?",
                    HumanBytes(target.bytes())});
  }
  return Aligned(rows, "  ");
}

std::string KernelsWithTargets(const v1::ModuleFacts& module) {
  Table rows = {{"TARGETS", "KERNEL"}};
  for (const v1::KernelFacts& kernel : module.kernels()) {
    rows.push_back({absl::StrJoin(kernel.targets(), ", "), BothNames(kernel)});
  }
  return "\n" + Aligned(rows, "  ");
}

}  // namespace

std::string PartsText(const v1::Report& report) {
  const v1::CheckReport& check = report.check();
  const int stride = std::max(check.devices_size(), 1);
  std::string text;
  for (int i = 0; i < check.parts_size(); ++i) {
    const v1::PartSummary& part = check.parts(i);
    if (part.kernels() == 0) continue;
    StrAppend(&text, part.path(), " holds ", Counted(part.images(), "image"), " in ",
              Counted(part.fatbins(), "fatbin"), ".\n\n", TargetTable(part));
    for (int device = 0; device < stride; ++device) {
      const v1::ModuleFacts& kernels =
          report.inspections(i * stride + device).inspection().module();
      if (check.devices().empty()) {
        text += KernelsWithTargets(kernels);
        continue;
      }
      const auto& checks = check.devices(device).parts();
      const auto own = std::ranges::find(checks, part.part(), &v1::PartCheck::part);
      if (own == checks.end()) continue;
      StrAppend(&text, "\nOn ", DeviceText(check.devices(device).verdict().basis()), ", ",
                own->fatbins_that_load(), " of ", part.fatbins(), " fatbins load.\n",
                KernelTable(kernels));
    }
    text += "\n";
  }
  return text;
}

std::string InspectionText(std::string_view path, const v1::Inspection& inspection) {
  const v1::Verdict& verdict = inspection.verdict();
  const v1::ModuleFacts& module = inspection.module();
  Table rows = Findings(verdict);
  if (module.format() != v1::MODULE_FORMAT_UNSPECIFIED) {
    std::string format = FormatText(module.format());
    if (!module.ptx_version().empty()) StrAppend(&format, ", PTX ISA ", module.ptx_version());
    if (!module.toolkit_version().empty()) {
      StrAppend(&format, ", built by CUDA ", module.toolkit_version());
    }
    rows.push_back({"format", Printable(format)});
  }
  for (const v1::Image& image : module.images()) {
    std::string fate = image.chosen() ? "chosen" : "not chosen";
    if (!image.excluded_because().empty()) fate = image.excluded_because();
    rows.push_back(
        {"image", Printable(StrCat(FormatText(image.format()), " ", image.target(), ": ", fate))});
  }
  if (!module.compiler_version().empty()) {
    rows.push_back(
        {"compiler", Printable(StrCat(module.compiler(), " ", module.compiler_version()))});
    if (!module.stand_in_target().empty()) {
      StrAppend(&rows.back().back(), ", for ", Printable(module.stand_in_target()),
                ", as it does not know this GPU");
    }
  }
  if (module.global_bytes() != 0) rows.push_back({"globals", HumanBytes(module.global_bytes())});
  rows.push_back({"sha256", Printable(verdict.basis().module_digest())});
  if (inspection.has_module() && !module.has_failure()) {
    rows.push_back({"kernels", StrCat(inspection.kernel_count())});
  }
  for (const v1::KernelFacts& kernel : module.kernels_in_other_images()) {
    // If the module does not load, every kernel is missing, so none is listed.
    if (module.has_failure()) break;
    rows.push_back({"missing", Printable(StrCat(ShortName(kernel), ": only in the code for ",
                                                absl::StrJoin(kernel.targets(), ", ")))});
  }
  std::string_view outcome = " may or may not load on ";
  if (verdict.decision() == v1::DECISION_ADMIT) outcome = " loads on ";
  if (verdict.decision() == v1::DECISION_REJECT) outcome = " does not load on ";
  return StrCat(Colored(verdict.decision(), Printable(path)), outcome, DeviceText(verdict.basis()),
                "\n", Aligned(rows, "  "), KernelTable(module));
}

}  // namespace launchgate::cli
