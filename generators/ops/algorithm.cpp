#include "generators/ops/algorithm.h"

#include <algorithm>
#include <cmath>

namespace tilesmith {

#define DECLARE(name)                 \
  namespace name {                    \
  extern const Algorithms algorithms; \
  }
TILESMITH_OPERATIONS(DECLARE)

std::span<const Algorithm* const> algorithms_for(const Key& key) {
#define ADDRESS(name) &name::algorithms,
  constexpr std::array all{TILESMITH_OPERATIONS(ADDRESS)};
  return is_on_gpu(key) ? all.at(key[0])->on_gpu : all.at(key[0])->on_cpu;
}

const Algorithm* find_algorithm(const Key& key, std::string_view name) {
  const auto all = algorithms_for(key);
  const auto found = std::ranges::find(all, name, &Algorithm::name);
  return found == all.end() ? nullptr : *found;
}

WeightLayout weight_layout(const Key& key, const Schedule& schedule) {
  if (!has_weights(key)) return {};
  const auto own = find_algorithm(key, schedule.word)->weight_layout;
  return own == nullptr ? WeightLayout{1, to_text(schedule)} : own(key, schedule);
}

bool fits_growth(const Key& key, const Schedule& schedule, double most_growth) {
  if (std::isinf(most_growth)) return true;
  const auto layout = find_algorithm(key, schedule.word)->weight_layout;
  return layout == nullptr || layout(key, schedule).growth <= most_growth * (1 + 1e-9);
}

}  // namespace tilesmith
