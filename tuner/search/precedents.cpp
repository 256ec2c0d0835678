#include "tuner/search/precedents.h"

#include <cmath>
#include <set>

#include "tuner/database/schedule_file.h"
#include "tuner/workload/likeness.h"

namespace tilesmith {
namespace {

constexpr size_t most_precedents = 12;
constexpr double another_processor = 2;
constexpr double other_threads = 0.5;

}  // namespace

std::vector<Winner> shipped_winners(const Installation& installation) {
  std::set<std::string> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(installation.schedules() / "winners"))
    files.insert(entry.path());
  return read_schedule_files({files.begin(), files.end()});
}

std::vector<Precedent> precedents_for(const Problem& problem, const Target& target,
                                      const std::vector<Winner>& winners) {
  std::vector<Precedent> precedents;
  for (const Winner& winner : winners) {
    const double apart = distance(problem, winner.problem) +
                         (winner.target.processor == target.processor ? 0 : another_processor) +
                         (winner.target.threads == target.threads ? 0 : other_threads);
    if (winner.target.isa == target.isa && std::isfinite(apart))
      precedents.push_back({winner.trial.schedule, apart});
  }
  std::ranges::stable_sort(precedents, {}, &Precedent::distance);
  precedents.resize(std::min(precedents.size(), most_precedents));
  return precedents;
}

}  // namespace tilesmith
