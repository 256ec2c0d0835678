// How a run's time is shared among a workload's problems.
#pragma once

#include "tuner/workload/workload.h"

namespace tilesmith {

double default_budget(const Workload& workload);

// A call's time on no machine in particular, from its arithmetic and its operands' size.
double guessed_seconds(const Key& key);
// The same for all the calls of each entry.
std::vector<double> guessed_seconds(const Workload& workload);

// The indices of `values`, from the largest down.
std::vector<size_t> by_falling(const std::vector<double>& values);

// Each problem's part of `budget` seconds, given the time that the workload spends on it and how many searches
// it takes. Among many problems, those that matter little get none.
std::vector<double> budget_shares(
    const std::vector<double>& workload_seconds, double budget,
    const std::function<double(size_t)>& searches = [](size_t) { return 1.0; });

}  // namespace tilesmith
