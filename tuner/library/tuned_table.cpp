#include "tuner/library/tuned_table.h"

#include "generators/cost/tile_shape.h"
#include "runtime/dispatch.h"

namespace tilesmith {
namespace {

// A range's kernel was chosen on its larger sizes, down to a sixth of the largest.
double least_flops_of(const Problem& ranged) {
  return flops_of(at_size(ranged, std::max(least_of(ranged), (most_of(ranged) + 5) / 6)).key);
}

auto row_of(const Winner& winner) {
  return std::tuple(width_of(winner.problem), identity_of(winner.problem), winner.target.isa,
                    winner.target.threads);
}

}  // namespace

Eligibility eligibility_of(const Winner& winner) {
  const auto& [problem, target, trial, measurement, run] = winner;
  // Where the generic kernel was the fastest on a range, each size takes its own. With weights it may not win,
  // since the range's own plan needs them packed alike.
  const bool is_beaten = trial.is_generic || (has_weights(problem.key) && measurement.ratio > 1);
  const double least_flops = !has_range(problem) ? 0
                             : is_beaten         ? std::numeric_limits<double>::max()
                                                 : least_flops_of(problem);
  return {pattern_of(problem), problem.accuracy, features_for(trial.schedule, target.isa), target.threads,
          least_flops};
}

TunedTable::TunedTable(std::vector<Winner> winners) : winners_(std::move(winners)) {
  std::ranges::stable_sort(winners_, {},
                           [](const Winner& one) { return std::pair(row_of(one), one.measurement.ratio); });
  winners_.erase(std::ranges::unique(winners_, {}, row_of).begin(), winners_.end());
  for (const Winner& winner : winners_) {
    rows_.push_back({eligibility_of(winner)});
    exact_ += has_range(winner.problem) ? 0 : 1;
  }
}

bool TunedTable::can_serve(const Problem& problem) const {
  const auto serves = [&](const KernelEntry& row) {
    return tilesmith::can_serve(row.serves, problem, row.serves.isa);
  };
  const auto key_of = [](const KernelEntry& row) -> const Key& { return row.serves.pattern.low; };
  return std::ranges::any_of(std::ranges::equal_range(std::span(rows_).first(exact_), problem.key, {}, key_of),
                             serves) ||
         std::ranges::any_of(std::span(rows_).subspan(exact_), serves);
}

std::vector<const Winner*> TunedTable::winners_for(const Problem& problem, const Target& target) const {
  const KernelEntry generic{{pattern_of(problem), Accuracy::strict, target.isa}};
  const KernelTable table{std::span(rows_).first(exact_), {&generic, 1}, std::span(rows_).subspan(exact_)};
  std::vector<const Winner*> found;
  for (const Problem& piece : pieces_of(problem)) {
    const KernelEntry& chosen = choose_kernel(table, piece, target.isa | Isa::extensions, target.threads);
    if (&chosen == &generic) {
      // The weights are packed for the whole range, which comes first.
      if (found.empty() && has_weights(problem.key)) break;
    } else if (const Winner* winner = &winners_[&chosen - rows_.data()];
               std::ranges::count(found, winner) == 0) {
      found.push_back(winner);
    }
  }
  return found;
}

}  // namespace tilesmith
