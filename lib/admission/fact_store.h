#pragma once

#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "launchgate/v1/kernel.pb.h"
#include "lib/admission/cache.h"
#include "lib/admission/compiler_id.h"
#include "lib/policy/kernel_index.h"

namespace launchgate {

// All that a module's facts depend on.
struct FactsKey {
  std::string digest;
  CompilerId compiler;

  bool operator==(const FactsKey&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const FactsKey& key) {
    return Hash::combine(std::move(hash), key.digest, key.compiler);
  }
};

// A module's facts, or why there are none.
using FactsOrError = absl::StatusOr<v1::ModuleFacts>;

struct IndexedFacts {
  explicit IndexedFacts(FactsOrError answer)
      : facts(std::move(answer)),
        kernels(facts.ok() ? KernelIndex(facts->kernels()) : KernelIndex()) {}
  IndexedFacts(const IndexedFacts&) = delete;
  IndexedFacts& operator=(const IndexedFacts&) = delete;

  const FactsOrError facts;
  const KernelIndex kernels;
};
using SharedFacts = std::shared_ptr<const IndexedFacts>;

// The answers that a compiler would give again: facts, or why it cannot judge. Thread-safe.
class FactStore {
 public:
  explicit FactStore(uint64_t max_bytes) : cache_(max_bytes) {}

  // Null on a miss.
  SharedFacts Find(const FactsKey& key) const { return cache_.Find(key); }

  // Returns the answer even where it is too large to keep.
  SharedFacts Insert(const FactsKey& key, FactsOrError answer) {
    const uint64_t bytes =
        answer.ok() ? answer->SpaceUsedLong() : sizeof answer + answer.status().message().size();
    auto shared = std::make_shared<const IndexedFacts>(std::move(answer));
    cache_.Insert(key, shared, key.digest.size() + bytes + shared->kernels.heap_bytes());
    return shared;
  }

  CacheUsage usage() const { return cache_.usage(); }

 private:
  Cache<FactsKey, IndexedFacts> cache_;
};

}  // namespace launchgate
