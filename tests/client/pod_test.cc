// The calls that a controller makes for each pod, on an inventory that it keeps.

#include "launchgate/pod.h"

#include "absl/strings/substitute.h"
#include "launchgate/node_list.h"
#include "tests/fixtures.h"

namespace launchgate {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;

FleetNode LabelledNode(std::string_view name, int major, int minor) {
  return ParseNode(absl::Substitute(R"({
    "metadata": {"name": "$0", "labels": {
      "pool": "$0", "kubernetes.io/arch": "amd64", "nvidia.com/gpu.product": "$0",
      "nvidia.com/gpu.compute.major": "$1", "nvidia.com/gpu.compute.minor": "$2",
      "nvidia.com/cuda.driver-version.full": "580.65.06"}},
    "status": {"allocatable": {"nvidia.com/gpu": "1"}}})",
                                    name, major, minor))
      .value();
}

Pod PodWith(std::string_view env, std::string_view selector = "") {
  return ParsePod(absl::Substitute(R"({"spec": {"nodeSelector": {$1}, "containers": [
    {"name": "logger", "image": "logger"},
    {"name": "job", "image": "job", "env": [$0], "resources": {"limits": {"nvidia.com/gpu": 1}}}]}})",
                                   env, selector))
      .value();
}

TEST(PodPlacer, ReadsAnImageOnceForManyPods) {
  Inventory inventory;
  AddNodes({LabelledNode("turing", 7, 5), LabelledNode("ada", 8, 9)}, &inventory);
  std::vector<std::string> read;
  const auto reader = [&](const std::string& reference) {
    read.push_back(reference);
    return ReadFacts({kTestData / "shipped/libfrom_80.so"}, {});
  };
  PodPlacer placer(reader, inventory, {});
  const auto place = [&](const Pod& pod) {
    return PlacePod(placer.Judge(pod.containers).value(), pod.rules, LabelSet::kCluster).value();
  };

  const PodPlacement anywhere = place(PodWith(""));
  EXPECT_EQ(NodeName(anywhere.usable.front()), "ada");
  EXPECT_THAT(anywhere.affinity.value_or(NodeAffinity()).required,
              ElementsAre(Contains(NodeRequirement{
                  "nvidia.com/gpu.compute.major", "NotIn", {"11", "5", "6", "7"}})));
  const PodPlacement on_turing =
      place(PodWith(R"({"name": "RANK", "value": "1"})", R"("pool": "turing")"));
  EXPECT_EQ(on_turing.decision, v1::DECISION_REJECT);
  EXPECT_EQ(on_turing.ruled_out.admitted(), 1);
  EXPECT_FALSE(on_turing.affinity.has_value());
  EXPECT_THAT(read, ElementsAre("docker://job"));
}

TEST(ParsePod, WorksOutVariablesAsTheKubeletDoes) {
  const Pod pod = PodWith(R"json(
    {"name": "ROOT", "value": "/opt"},
    {"name": "TOKEN", "valueFrom": {"secretKeyRef": {}}},
    {"name": "LD_LIBRARY_PATH", "value": "$(ROOT)/lib:$$(ROOT):$(LD_LIBRARY_PATH):$ROOT:$("},
    {"name": "NVIDIA_REQUIRE_CUDA", "value": "$(TOKEN)"})json");
  ASSERT_EQ(pod.containers.size(), 1);
  EXPECT_THAT(pod.containers[0].environment,
              ElementsAre("LD_LIBRARY_PATH=/opt/lib:$(ROOT):$(LD_LIBRARY_PATH):$ROOT:$("));
  EXPECT_THAT(pod.containers[0].unknown_variables, ElementsAre("NVIDIA_REQUIRE_CUDA"));
}

TEST(ParsePod, FindsContainersThatGetAGpuByAVariable) {
  const auto count = [](std::string_view value) {
    return ParsePod(absl::Substitute(R"({"spec": {"initContainers": [
      {"env": [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "$0"}]}]}})",
                                     value))
        .value()
        .containers.size();
  };
  EXPECT_EQ(count("all"), 1);
  EXPECT_EQ(count("void"), 0);
  EXPECT_FALSE(ParsePod("[").ok());
}

}  // namespace
}  // namespace launchgate
