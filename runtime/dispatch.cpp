#include "runtime/dispatch.h"

#include <algorithm>
#include <tuple>

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/problem/range.h"
#include "runtime/problem/text.h"

namespace tilesmith {
namespace {

constexpr double widest_reach =
    6;  // A range's largest size over the least that it takes from a generic kernel.

// A range's kernel was chosen on its larger sizes, and a generic one that won a range may not be this size's
// own.
bool is_makeshift(const KernelTable& table, const KernelEntry& entry, const Problem& problem) {
  const Pattern& sizes = entry.serves.pattern;
  const auto is_same = [&](const KernelEntry& generic) { return generic.kernel.run == entry.kernel.run; };
  return sizes.low != sizes.high && !has_range(problem) &&
         (widest_reach * flops_of(problem.key) < flops_of(sizes.high) ||
          std::ranges::any_of(table.generic, is_same));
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
    return std::tuple(serves.isa, serves.accuracy, -std::abs(serves.threads - threads), serves.threads);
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
  if (best != nullptr && !is_makeshift(table, *best, problem)) return *best;
  if (const auto generic = std::ranges::find_if(table.generic, will_do); generic != table.generic.end())
    return *generic;
  if (best != nullptr) return *best;
  unsupported("this library has no kernel for '{}' on {}; build it with --generic all", to_text(problem),
              to_text(isa));
}

}  // namespace tilesmith
