#include "tuner/search/problem_tuner.h"

#include <fmt/format.h>

#include <algorithm>

#include "tuner/search/history.h"

namespace tilesmith {

ProblemTuner::ProblemTuner(const TuningContext& context, const Problem& problem,
                           const std::vector<KernelSpec>& generic)
    : context_(context),
      problem_(problem),
      target_(target_for(problem.key, context.cpu)),
      generic_(generic_kernel_for(generic, problem, target_.isa)),
      contest_(context.compiler.installation().measure_worker, problem, target_.threads, context.memory_limit,
               context.cache, context.compiler.enter({generic_})[0]) {}

std::vector<Entrant> ProblemTuner::compile(const std::vector<Schedule>& schedules) const {
  return context_.compiler.enter(tuned_kernels(problem_, schedules, target_));
}

void ProblemTuner::search_until(Search& search, Deadline deadline) {
  // Workers compile on every core, and then the machine is quiet for timing.
  Clock::time_point reported = Clock::now();
  for (Clock::duration turn_time{}; trials_ == 0 || Clock::now() + turn_time < deadline;) {
    const Clock::time_point start = Clock::now();
    // Two turns for each worker even out their times.
    const int turns = trials_ > 0 && start + 2 * turn_time < deadline ? 2 : 1;
    const std::vector<Schedule> batch = search.propose(turns * Compiler::jobs());
    if (batch.empty()) return;
    for (Entrant& entrant : compile(batch)) {
      contest_.measure(entrant);
      context_.database.record_trial(problem_, target_, entrant.result);
      const auto& [trial, measurement] = entrant.result;
      search.record(trial.schedule, measurement ? std::optional(measurement->ratio) : std::nullopt);
      ++trials_;
      failures_ += measurement ? 0 : 1;
      if (Clock::now() > deadline) return;
    }
    turn_time = (Clock::now() - start) / turns;
    if (seconds_since(reported) > 5) {
      context_.progress << fmt::format("  {} trials, {:.2f}x the generic kernel so far\n", trials_,
                                       1 / contest_.best_ratio());
      reported = Clock::now();
    }
  }
}

bool ProblemTuner::tune(double seconds) {
  const Clock::time_point start = Clock::now();
  const SearchLimits& limits = context_.limits;
  Machine machine = host_machine(target_);
  machine.has_cold_weights = context_.cache == Cache::cold;
  Search search(spaces_for(problem_, machine, limits));
  if (search.is_empty()) return false;
  const std::optional<double> best_so_far =
      recall_trials(context_.database, problem_, target_, context_.cache, search);
  search.start_from(generic_.schedule);
  contest_.time_generic();
  contest_.note_ratio(best_so_far.value_or(1));

  // The final takes about an eighth of the time, and more if it must compile an earlier run's best.
  const int rounds = std::clamp(static_cast<int>(seconds / 10 / contest_.round_seconds()), 3, 41);
  const double final_seconds = (rounds + 4) * contest_.round_seconds() + (best_so_far ? 1.5 : 0.1);
  search_until(search, deadline_in(seconds - seconds_since(start) - final_seconds));

  const Final final = contest_.hold_final(
      compile(choose_finalists(context_.database, problem_, target_, limits, search)), rounds,
      (limits.algorithm.empty() || limits.algorithm == generic_.schedule.word) &&
          fits_growth(problem_.key, generic_.schedule, limits.weight_growth));
  const bool is_decided =
      context_.database.record_final(problem_, target_, final.results, final.winner,
                                     is_too_large(context_.database.winner(problem_, target_), limits));
  context_.progress << fmt::format("  {} trials, {} failed; {}\n", trials_, failures_, final.verdict());
  if (!is_decided) context_.progress << "  The standing winner stays, since it missed this race.\n";
  return true;
}

}  // namespace tilesmith
