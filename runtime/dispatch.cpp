#include "runtime/dispatch.h"

#include <algorithm>
#include <tuple>

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/problem/text.h"

namespace tilesmith {

bool can_serve(const Eligibility& kernel, const Problem& problem, Isa isa) {
  return can_run(isa, kernel.isa) && kernel.accuracy <= problem.accuracy && kernel.pattern.matches(problem.key);
}

const KernelEntry& choose_kernel(const KernelTable& table, const Problem& problem, Isa isa, int threads) {
  const auto key_of = [](const KernelEntry& entry) -> const Key& { return entry.serves.pattern.low; };
  // The loosest accuracy that is allowed was tuned over the most algorithms.
  const auto merit = [&](const Eligibility& serves) {
    return std::tuple(serves.isa, serves.accuracy, -std::abs(serves.threads - threads), serves.threads);
  };
  const KernelEntry* best = nullptr;
  for (const KernelEntry& entry : std::ranges::equal_range(table.tuned, problem.key, {}, key_of)) {
    if (can_serve(entry.serves, problem, isa) &&
        (best == nullptr || merit(entry.serves) > merit(best->serves))) {
      best = &entry;
    }
  }
  if (best != nullptr) return *best;
  for (const KernelEntry& entry : table.generic) {
    if (can_serve(entry.serves, problem, isa)) return entry;
  }
  unsupported("this library has no kernel for '{}' on {}; build it with --generic all", to_text(problem),
              to_text(isa));
}

}  // namespace tilesmith
