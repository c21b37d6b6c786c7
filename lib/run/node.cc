#include "lib/run/node.h"

#include "absl/strings/ascii.h"
#include "lib/admission/options.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/check/driver_calls.h"
#include "lib/module/embedded_data.h"
#include "lib/module/host_binary.h"
#include "lib/worker/host.h"
#include "lib/worker/process.h"

namespace launchgate {
namespace {

constexpr Seconds kLongestNvmlQuery{5};
constexpr Seconds kFactsLife{10};

absl::StatusOr<worker::v1::Reply> AskNvml(const std::string& uuid) {
  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<WorkerProcess> worker,
                        WorkerProcess::Start(FindWorkerProgram(), "device", uuid));
  worker::v1::Request request;
  request.mutable_read_memory()->set_uuid(uuid);
  return worker->Call(request, "", {kLongestNvmlQuery, "", Options().worker_memory_bytes});
}

NodeFacts ReadNodeFacts(const std::string& uuid) {
  const worker::v1::Reply reply = AskNvml(uuid).value_or(worker::v1::Reply());
  NodeFacts node{reply.device().caps().driver_version()};
  if (reply.has_gpu_count()) node.gpu_count = reply.gpu_count();
  if (reply.device().has_free_memory_bytes()) node.free_bytes = reply.device().free_memory_bytes();
  // NVML does not start beside a kernel module of another version, as after an upgrade.
  if (node.driver_version.empty()) {
    node.driver_version = Printable(
        absl::StripAsciiWhitespace(ReadFile("/sys/module/nvidia/version").value_or("")), 32);
  }
  return node;
}

absl::StatusOr<int> ReadRuntimeRelease(const std::filesystem::path& binary) {
  if (const uint32_t release = RuntimeRelease(binary.filename().native())) return release;
  ABSL_ASSIGN_OR_RETURN(const Fd file, OpenToRead(binary));
  ABSL_ASSIGN_OR_RETURN(const ElfFile elf, ElfFile::Open(file.get()));
  const auto constants = std::ranges::find(elf.sections(), ".rodata", &ElfSection::name);
  if (constants == elf.sections().end()) return 0;
  // A runtime holds no text with its version, but it names every driver function of its release.
  ABSL_ASSIGN_OR_RETURN(const std::set<std::string> calls,
                        FindCallsOfRuntime(file.get(), constants->range));
  v1::Part part;
  part.mutable_driver_calls()->Assign(calls.begin(), calls.end());
  return NewestDriverCall(part).cuda / 10;
}

}  // namespace

int Node::RuntimeIn(const std::string& binary) {
  const auto [entry, is_new] = runtimes_.try_emplace(binary);
  if (is_new) entry->second = ReadRuntimeRelease(binary).value_or(0);
  return entry->second;
}

NodeFacts Node::Facts(const std::string& uuid) {
  auto& [facts, good_until] = facts_[uuid];
  if (Clock::now() >= good_until) {
    facts = ReadNodeFacts(uuid);
    good_until = After(kFactsLife);
  }
  return facts;
}

}  // namespace launchgate
