// Seeded kernels and launches.
#pragma once

#include <array>
#include <random>

#include "launchgate/v1/kernel.pb.h"
#include "launchgate/v1/launch.pb.h"
#include "lib/policy/shape.h"

namespace launchgate {

// Mostly ordinary values, some at a limit, and some absurd.
class Draw {
 public:
  bool OneIn(unsigned n) { return random_() % n == 0; }

  uint64_t Number(uint64_t usual) {
    constexpr std::array<uint64_t, 12> kEdges = {
        0, 1, 64, 1024, 1025, 49152, 65535, 65536, INT32_MAX, 1U << 31, UINT32_MAX, UINT64_MAX};
    if (OneIn(25))
      return OneIn(3) ? random_() >> random_() % 64 : kEdges[random_() % kEdges.size()];
    return 1 + random_() % usual;
  }

  void Shape(uint64_t usual, Axes* axes) {
    axes->Add(Number(usual));
    while (axes->size() < 3 && OneIn(3)) axes->Add(Number(4));
  }

  v1::ModuleFacts Module() {
    v1::ModuleFacts module;
    module.set_global_bytes(Number(1000));
    v1::KernelFacts* kernel = module.add_kernels();
    kernel->set_registers_per_thread(Number(255));
    kernel->set_barriers(Number(16));
    if (OneIn(2)) kernel->set_static_shared_bytes(Number(49152));
    if (OneIn(4)) kernel->set_local_bytes_per_thread(Number(8192));
    if (OneIn(4)) kernel->set_launch_bound_threads(Number(1024));
    if (OneIn(6)) Shape(128, kernel->mutable_required_block());
    if (OneIn(6)) Shape(4, kernel->mutable_required_cluster());
    if (OneIn(10)) kernel->set_max_cluster_rank(Number(8));
    kernel->set_explicit_cluster(OneIn(10));
    kernel->set_blocks_are_clusters(OneIn(10));
    return module;
  }

  v1::Launch Launch() {
    v1::Launch launch;
    Shape(3000, launch.mutable_grid());
    Shape(700, launch.mutable_block());
    if (OneIn(10)) SetShape({}, launch.mutable_block());
    if (OneIn(4)) Shape(10, launch.mutable_cluster());
    if (OneIn(2)) launch.set_dynamic_shared_bytes(Number(OneIn(2) ? 20000 : 250000));
    if (OneIn(6)) launch.set_shared_carveout_percent(static_cast<int32_t>(Number(100)));
    if (OneIn(10)) launch.set_sm_count(Number(200) | 1);
    if (OneIn(8)) launch.set_shared_limit_bytes(Number(250000));
    launch.set_shared_opt_in(OneIn(2));
    launch.set_non_portable_cluster(OneIn(8));
    launch.set_cooperative(OneIn(4));
    if (!OneIn(4)) return launch;
    v1::Contract* contract = launch.mutable_contract();
    if (OneIn(3)) contract->add_exact_block(Number(512) | 1);
    if (OneIn(3)) contract->add_max_block(Number(512) | 1);
    if (OneIn(5)) contract->add_cluster(Number(4) | 1);
    if (OneIn(3)) contract->set_rank(1 + random_() % 3);
    if (OneIn(3)) contract->set_exact_dynamic_shared_bytes(Number(60000));
    if (OneIn(3)) contract->set_dynamic_shared_alignment(Number(64));
    if (OneIn(3)) contract->set_cooperative(OneIn(2));
    contract->set_coordinates_fit_32_bits(OneIn(2));
    return launch;
  }

 private:
  std::mt19937_64 random_{20261225};
};

}  // namespace launchgate
