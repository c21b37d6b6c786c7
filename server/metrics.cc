#include "server/metrics.h"

#include <limits>
#include <map>

#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "lib/base/address.h"
#include "lib/device/caps.h"
#include "lib/worker/process_group.h"
#include "prometheus/collectable.h"
#include "prometheus/exposer.h"
#include "prometheus/metric_family.h"

namespace launchgate {
namespace {

using google::protobuf::FieldDescriptor;
using prometheus::MetricType;
using Labels = std::vector<prometheus::ClientMetric::Label>;

Labels With(Labels labels, const Labels& more) {
  labels.insert(labels.end(), more.begin(), more.end());
  return labels;
}

// "DEVICE_STATE_READY" as "ready".
std::string LabelOf(std::string_view name, std::string_view prefix) {
  return absl::AsciiStrToLower(absl::StripPrefix(name, prefix));
}

std::string DecisionLabel(int decision) {
  return LabelOf(v1::Decision_Name(decision), "DECISION_");
}

class Scrape {
 public:
  template <typename Number>
  void Gauge(std::string_view name, std::string_view help, Number value, Labels labels = {}) {
    Add(name, help, MetricType::Gauge, std::move(labels)).gauge.value = static_cast<double>(value);
  }

  void Total(std::string_view name, std::string_view help, uint64_t value, Labels labels = {}) {
    Add(name, help, MetricType::Counter, std::move(labels)).counter.value =
        static_cast<double>(value);
  }

  void Durations(std::string_view name, std::string_view help, const Histogram& from,
                 Labels labels = {}) {
    auto& to = Add(name, help, MetricType::Histogram, std::move(labels)).histogram;
    for (size_t i = 0; i < from.buckets.size(); ++i) {
      to.sample_count += from.buckets[i].value();
      to.bucket.push_back({to.sample_count, i < Histogram::kBounds.size()
                                                ? Histogram::kBounds[i]
                                                : std::numeric_limits<double>::infinity()});
    }
    to.sample_sum = static_cast<double>(from.nanoseconds.value()) / 1e9;
  }

  std::vector<prometheus::MetricFamily> Take() {
    std::vector<prometheus::MetricFamily> all;
    all.reserve(families_.size());
    for (auto& [name, family] : families_) all.push_back(std::move(family));
    return all;
  }

 private:
  prometheus::ClientMetric& Add(std::string_view name, std::string_view help, MetricType type,
                                Labels labels) {
    prometheus::MetricFamily& family = families_[name];
    family.name = absl::StrCat("launchgate_", name);
    family.help = help;
    family.type = type;
    family.metric.emplace_back().label = std::move(labels);
    return family.metric.back();
  }

  std::map<std::string_view, prometheus::MetricFamily> families_;
};

// Exports every number and flag by reflection, so that a new capability needs no edit here.
void Capabilities(const google::protobuf::Message& caps, std::string_view prefix, const Labels& gpu,
                  Scrape& scrape) {
  const google::protobuf::Reflection& values = *caps.GetReflection();
  for (int i = 0; i < caps.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = caps.GetDescriptor()->field(i);
    const auto add = [&](auto value, std::string_view axis = "") {
      scrape.Gauge("device_capability",
                   "A capability of the GPU, named and counted as in CudaDeviceCaps.", value,
                   With(gpu, {{"capability", absl::StrCat(prefix, field->name(), axis)}}));
    };
    const FieldDescriptor::CppType type = field->cpp_type();
    if (type == FieldDescriptor::CPPTYPE_BOOL) {
      add(values.GetBool(caps, field));
    } else if (type == FieldDescriptor::CPPTYPE_UINT64) {
      add(values.GetUInt64(caps, field));
    } else if (type == FieldDescriptor::CPPTYPE_INT32 && !field->is_repeated()) {
      add(values.GetInt32(caps, field));
    } else if (type == FieldDescriptor::CPPTYPE_INT32) {
      for (int axis = 0; axis < std::min(values.FieldSize(caps, field), 3); ++axis) {
        add(values.GetRepeatedInt32(caps, field, axis), std::array{"_x", "_y", "_z"}[axis]);
      }
    }
  }
}

void DeviceMetrics(const v1::Device& device, Scrape& scrape) {
  const v1::CudaDeviceCaps& caps = device.caps();
  // As dcgm-exporter labels its series, so that the two join.
  const Labels gpu = {
      {"gpu", absl::StrCat(caps.ordinal())}, {"UUID", caps.uuid()}, {"modelName", caps.name()}};
  scrape.Gauge(
      "device_info", "What the GPU and its driver are.", 1,
      With(gpu,
           {{"pci_address", caps.pci_address()},
            {"driver_version", caps.driver_version()},
            {"driver_cuda_version", caps.driver_cuda_version()},
            {"compute_capability", absl::StrCat(caps.compute_major(), ".", caps.compute_minor())},
            {"native_sm", caps.derived().native_sm()},
            {"ptx_target", caps.derived().ptx_target()},
            {"compute_mode", LabelOf(v1::ComputeMode_Name(caps.compute_mode()), "COMPUTE_MODE_")},
            {"source", LabelOf(v1::Source_Name(device.source()), "SOURCE_")}}));
  Capabilities(caps, "", gpu, scrape);
  Capabilities(caps.derived(), "", gpu, scrape);
  Capabilities(caps.derived().neutral(), "neutral_", gpu, scrape);
  for (const v1::ClusterOccupancy& row : caps.cluster_table()) {
    for (int i = 0; i < row.active_clusters_size(); ++i) {
      scrape.Gauge("device_active_clusters", "Clusters resident at once, as measured.",
                   row.active_clusters(i),
                   With(gpu, {{"blocks_per_sm", absl::StrCat(row.blocks_per_sm())},
                              {"cluster_size", absl::StrCat(i + 1)}}));
    }
  }
  if (device.has_free_memory_bytes()) {
    scrape.Gauge("device_free_memory_bytes", "Free GPU memory at the last poll.",
                 device.free_memory_bytes(), gpu);
  }
  scrape.Gauge("device_context_held", "Whether the daemon holds a context on the GPU.",
               device.context_held(), gpu);
  for (int state = v1::DEVICE_STATE_READY; state <= v1::DeviceState_MAX; ++state) {
    scrape.Gauge("device_state", "1 for the state that the GPU is in.", device.state() == state,
                 With(gpu, {{"state", LabelOf(v1::DeviceState_Name(state), "DEVICE_STATE_")}}));
  }
}

void CoreMetrics(Admission& admission, Scrape& scrape) {
  const Stats& stats = admission.stats();
  for (int i = v1::DECISION_ADMIT; i <= v1::Decision_MAX; ++i) {
    scrape.Total("verdicts_total", "Verdicts on launches and on workloads.",
                 stats.verdicts[i].value(), {{"decision", DecisionLabel(i)}});
  }
  for (int i = 1; i <= v1::Code_MAX; ++i) {
    scrape.Total("violations_total", "Broken rules; a reject can have several.",
                 stats.violations[i].value(), {{"code", std::string(v1::Code_Name(i))}});
  }
  for (size_t i = 0; i < Stats::kWorkerFailures.size(); ++i) {
    scrape.Total("worker_failures_total", "Workers and compilers that crashed or passed a limit.",
                 stats.worker_failures[i].value(),
                 {{"reason", std::string(Stats::kWorkerFailures[i])}});
  }
  const auto cache = admission.cache_usage();
  scrape.Durations("compile_duration_seconds", "A worker's time on one module.", stats.compiles);
  scrape.Total("cache_hits_total", "Modules whose facts a request found cached.",
               stats.cache_hits.value());
  scrape.Total("cache_misses_total", "Modules whose facts a request had to wait for.",
               stats.cache_misses.value());
  scrape.Total("cache_evictions_total", "Modules whose facts were evicted.", cache.evictions);
  scrape.Gauge("cache_bytes", "The module cache's size.", cache.bytes);
  scrape.Gauge("cache_limit_bytes", "The module cache's bound.", admission.options().cache_bytes);
  scrape.Gauge("cache_entries", "Modules cached, once for each target.", cache.entries);
  scrape.Total("driver_confirmations_total", "Occupancy figures asked of the driver.",
               stats.confirmations.value());
  scrape.Total("driver_disagreements_total",
               "Figures that the driver gave otherwise than launchgate.",
               stats.disagreements.value());
  for (int i = 0; i <= v1::Code_MAX; ++i) {
    scrape.Total("traced_failures_total", "Distinct failed calls that `launchgate run` reported.",
                 stats.traced_failures[i].value(), {{"code", std::string(v1::Code_Name(i))}});
  }
  scrape.Total("traced_disagreements_total",
               "Distinct calls of traced jobs on which the verdict was not the driver's.",
               stats.traced_disagreements.value());
  scrape.Gauge("compiler_workers", "Compiler workers alive.", admission.pool().workers());
  scrape.Gauge("stuck_workers", "Workers that were killed and have not ended.",
               StuckGroups().size());
  scrape.Gauge("compile_queue_jobs", "Compiles queued or running.", admission.pool().jobs());
}

void TenantMetrics(Admission& admission, Scrape& scrape) {
  for (const auto& tenant : admission.tenants().Collect(Clock::now())) {
    scrape.Gauge("tenant_start_time_seconds", "When the tenant's counters were 0, since 1970.",
                 Seconds(tenant->start.time_since_epoch()).count(), {{"tenant", tenant->label}});
    for (int i = v1::DECISION_ADMIT; i <= v1::Decision_MAX; ++i) {
      scrape.Total("tenant_verdicts_total", "Verdicts, by whose job it was.",
                   tenant->verdicts[i].value(),
                   {{"tenant", tenant->label}, {"decision", DecisionLabel(i)}});
    }
    for (int i = 1; i <= v1::Code_MAX; ++i) {
      // Most tenants break few of the rules, and a series for each would be thousands on a node.
      if (tenant->violations[i].value() == 0) continue;
      scrape.Total("tenant_violations_total", "Broken rules, by whose job it was.",
                   tenant->violations[i].value(),
                   {{"tenant", tenant->label}, {"code", std::string(v1::Code_Name(i))}});
    }
  }
  const DecisionLog* log = admission.decision_log();
  scrape.Total("decision_log_lines_total", "Rejects and unknowns that were logged.",
               log != nullptr ? log->written() : 0);
  scrape.Total("decision_log_dropped_total",
               "Those over the log's rate, or that it could not write.",
               log != nullptr ? log->dropped() : 0);
}

void RpcMetrics(const RpcStats& rpcs, Scrape& scrape) {
  for (size_t i = 0; i < kRpcs.size(); ++i) {
    scrape.Durations("rpc_duration_seconds", "From a request's arrival to its answer.",
                     rpcs.durations[i], {{"method", std::string(kRpcs[i].name)}});
  }
  for (size_t i = 1; i < rpcs.errors.size(); ++i) {
    scrape.Total("rpc_errors_total",
                 "RPCs that gave no answer. NOT_FOUND is an ordinary miss by digest.",
                 rpcs.errors[i].value(),
                 {{"code", absl::StatusCodeToString(static_cast<absl::StatusCode>(i))}});
  }
  scrape.Total("shed_requests_total", "Requests refused for lack of room.", rpcs.shed.value());
  scrape.Total("dropped_transfers_total",
               "Requests cut off as they arrived, and answers that were not read in time.",
               rpcs.dropped_transfers.value());
}

void MemoryMetrics(const OverloadManager& overload, Scrape& scrape) {
  const MemoryBudget::Usage usage = overload.budget()->usage();
  scrape.Gauge("call_memory_bytes", "Charged to the requests and answers in flight.", usage.bytes);
  scrape.Gauge("call_memory_limit_bytes", "The budget of those.", overload.budget()->bytes());
  scrape.Gauge("upload_bytes", "Charged to the large requests in flight.", usage.upload_bytes);
  scrape.Gauge("uploads_waiting", "Calls that wait for their turn in the budget.",
               usage.waiting + overload.transfers().paused());
}

class Collector final : public prometheus::Collectable {
 public:
  Collector(Admission& admission, const OverloadManager& overload, const RpcStats& rpcs)
      : admission_(admission), overload_(overload), rpcs_(rpcs) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    const std::shared_ptr<const Snapshot> snapshot = admission_.registry().snapshot();
    Scrape scrape;
    scrape.Gauge("build_info", "The daemon's release.", 1, {{"version", LAUNCHGATE_VERSION}});
    scrape.Gauge("node_info", "The node's kinds of GPU and driver.", 1,
                 {{"fingerprint", snapshot->NodeFingerprint()}});
    scrape.Gauge("devices", "GPUs served.", snapshot->entries.size());
    scrape.Gauge("unseen_devices", "MIG instances and GPUs that NVML lists and CUDA hides.",
                 snapshot->unseen.compute_capabilities.size());
    for (const Snapshot::Entry& entry : snapshot->entries) DeviceMetrics(entry.device, scrape);
    CoreMetrics(admission_, scrape);
    TenantMetrics(admission_, scrape);
    RpcMetrics(rpcs_, scrape);
    MemoryMetrics(overload_, scrape);
    return scrape.Take();
  }

 private:
  Admission& admission_;
  const OverloadManager& overload_;
  const RpcStats& rpcs_;
};

struct Endpoint {
  std::shared_ptr<Collector> collector;
  prometheus::Exposer exposer;
};

}  // namespace

absl::StatusOr<std::shared_ptr<void>> ServeMetrics(const std::string& address, Admission& admission,
                                                   const OverloadManager& overload,
                                                   const RpcStats& rpcs) {
  try {
    std::shared_ptr<Endpoint> endpoint(new Endpoint{
        std::make_shared<Collector>(admission, overload, rpcs), prometheus::Exposer(address, 2)});
    endpoint->exposer.RegisterCollectable(endpoint->collector);
    LOG(INFO) << "metrics on " << ParseHostPort(address).value_or(HostPort{}).host << ":"
              << endpoint->exposer.GetListeningPorts().front();
    return endpoint;
  } catch (const std::exception&) {
    return absl::UnavailableError(
        absl::StrCat("cannot serve metrics on ", address,
                     " (--metrics-listen): is the address this node's, and not in use?"));
  }
}

}  // namespace launchgate
