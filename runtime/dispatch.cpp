#include "runtime/dispatch.h"

#include <algorithm>
#include <tuple>

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/problem/range.h"
#include "runtime/problem/text.h"
#include "runtime/selector.h"

namespace tilesmith {
namespace {

const KernelEntry* choose_generic(const KernelTable& table, const Key& key, Isa isa, const auto& will_do) {
  const auto selector = std::ranges::find_if(table.selectors, [&](const Selector& one) {
    return one.isa == tier_of(isa) && one.pattern.matches(key);
  });
  if (selector != table.selectors.end()) {
    const Selector::Units units = hidden_units(*selector, key);
    const KernelEntry* best = nullptr;
    float least = 0;
    for (const Selector::Output& output : selector->outputs) {
      const float score = score_of(output, units);
      if ((best == nullptr || score < least) && will_do(table.generic[output.kernel]))
        std::tie(best, least) = std::pair(&table.generic[output.kernel], score);
    }
    if (best != nullptr) return best;
  }
  const auto first = std::ranges::find_if(table.generic, will_do);
  return first == table.generic.end() ? nullptr : &*first;
}

}  // namespace

bool can_serve(const Eligibility& kernel, const Problem& problem, Isa isa) {
  return can_run(isa, kernel.isa) && kernel.accuracy <= problem.accuracy &&
         kernel.pattern.matches(problem.key) &&
         (!has_range(problem) || kernel.pattern.matches(pattern_of(problem).low));
}

const KernelEntry& choose_kernel(const KernelTable& table, const Problem& problem, Isa isa, int threads,
                                 const KernelEntry* packer) {
  const auto key_of = [](const KernelEntry& entry) -> const Key& { return entry.serves.pattern.low; };
  // The loosest accuracy that is allowed was tuned over the most algorithms.
  const auto merit = [&](const Eligibility& serves) {
    return std::tuple(tier_of(serves.isa), serves.accuracy, -std::abs(serves.threads - threads),
                      serves.threads);
  };
  const auto will_do = [&](const KernelEntry& entry) {
    return (packer == nullptr || &entry == packer || (entry.layout != 0 && entry.layout == packer->layout)) &&
           can_serve(entry.serves, problem, isa);
  };
  const KernelEntry* best = nullptr;
  const auto consider = [&](const KernelEntry& entry) {
    if (will_do(entry) && (best == nullptr || merit(entry.serves) > merit(best->serves))) best = &entry;
  };
  std::ranges::for_each(std::ranges::equal_range(table.tuned, problem.key, {}, key_of), consider);
  std::ranges::for_each(table.ranged, consider);
  if (best != nullptr && (has_range(problem) || flops_of(problem.key) >= best->serves.least_flops))
    return *best;
  if (const KernelEntry* generic = choose_generic(table, problem.key, isa, will_do)) return *generic;
  if (best != nullptr) return *best;
  unsupported("this library has no kernel for '{}' on {}; build it with --generic all", to_text(problem),
              to_text(isa));
}

}  // namespace tilesmith
