#include "tuner/workload/budget.h"

#include <algorithm>
#include <numeric>

#include "tuner/measure/sizes.h"

namespace tilesmith {
namespace {

constexpr double default_seconds_per_problem = 20;
// Up to this many problems, each gets a turn: someone chose them.
constexpr size_t few = 60;
// Among more, a problem gets a turn if it is part of this much of the time, and there are these seconds for it.
constexpr double worthwhile_part = 0.99;
constexpr double worthwhile_seconds = 4;
// This much of the budget is shared equally, so that a cheap problem still gets a search.
constexpr double equal_part = 0.4;

}  // namespace

double default_budget(const Workload& workload) {
  size_t searches = 0;
  for (const WorkloadEntry& entry : workload) searches += pieces_of(entry.problem).size();
  return default_seconds_per_problem * static_cast<double>(std::min(searches, few));
}

double guessed_seconds(const Key& key) {
  return 30e-9 + flops_of(key) * real_bytes(key) / 400e9 + moved_bytes(key) / 50e9;
}

std::vector<double> guessed_seconds(const Workload& workload) {
  std::vector<double> seconds;
  for (const auto& [problem, count, name] : workload)
    seconds.push_back(guessed_seconds(problem.key) * static_cast<double>(count));
  return seconds;
}

std::vector<size_t> by_falling(const std::vector<double>& values) {
  std::vector<size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return values[i]; });
  return order;
}

std::vector<double> budget_shares(const std::vector<double>& workload_seconds, double budget,
                                  const std::function<double(size_t)>& searches) {
  const double total = std::reduce(workload_seconds.begin(), workload_seconds.end());
  std::vector<size_t> chosen;
  double covered = 0;
  for (const size_t i : by_falling(workload_seconds)) {
    const bool is_worthwhile = covered < worthwhile_part * total &&
                               static_cast<double>(chosen.size() + 1) * worthwhile_seconds <= budget;
    if (workload_seconds.size() > few && !chosen.empty() && !is_worthwhile) break;
    chosen.push_back(i);
    covered += workload_seconds[i];
  }
  std::vector<double> shares(workload_seconds.size());
  const double all_searches = std::transform_reduce(chosen.begin(), chosen.end(), 0.0, std::plus(), searches);
  for (const size_t i : chosen)
    shares[i] = equal_part * searches(i) / all_searches + (1 - equal_part) * workload_seconds[i] / covered;
  return shares;
}

}  // namespace tilesmith
