#include "tuner/search/problem_tuner.h"

#include <fmt/format.h>

#include <algorithm>

#include "tuner/search/history.h"
#include "tuner/search/precedents.h"

namespace tilesmith {
namespace {

constexpr double final_share = 0.08;  // Of the time, unless the final's few rounds take more.
constexpr double near_the_peak = 0.97;
// The search has stopped improving once it has not gained 1% in this many trials and this share of its time.
constexpr double worthwhile_gain = 0.99;
constexpr int patient_trials = 40;
constexpr double patient_share = 0.4;
constexpr double progress_seconds = 5;

}  // namespace

ProblemTuner::ProblemTuner(const TuningContext& context, const Problem& problem, const Catalogue& generic)
    : context_(context),
      problem_(problem),
      target_(target_for(problem.key, context.cpu)),
      generic_(generic.kernel_for(problem, features_of(target_))),
      queue_(context.compiler),
      contest_(context.compiler.installation().measure_worker, problem,
               {target_.threads, context.memory_limit, context.cache, !context.is_exhaustive,
                [this](const auto& race) { queue_.quietly(race); }},
               context.compiler.enter({generic_})[0]) {}

Search ProblemTuner::new_search() const {
  Machine machine = host_machine(target_);
  machine.has_cold_weights = context_.cache == Cache::cold;
  return Search(spaces_for(problem_, machine, context_.limits));
}

std::vector<Winner> ProblemTuner::own_claims() const {
  std::vector<Winner> claims;
  std::ranges::copy_if(context_.claims, std::back_inserter(claims), [&](const Winner& claim) {
    return claim.target == target_ && identity_of(claim.problem) == identity_of(problem_);
  });
  return claims;
}

std::vector<Schedule> ProblemTuner::incumbents(const Search& search, std::ostream* log) const {
  return incumbents_among(context_.database.winner(problem_, target_), own_claims(), quickest_, context_.limits,
                          search, log);
}

void ProblemTuner::start_compiling(Search& search) {
  for (const Schedule& schedule : search.propose(Compiler::jobs() - queue_.size()))
    queue_.start(tuned_kernel(problem_, schedule, target_.isa, target_.threads));
}

void ProblemTuner::time_roofline(const Search& search) {
  if (target_.isa == Isa::cuda) return;
  const Roofline roofline = contest_.time_roofline(target_.isa);
  context_.database.record_roofline(problem_, target_, roofline);
  if (!search.may_pass_peak()) peak_ = roofline;
}

void ProblemTuner::try_out(Entrant entrant, Search& search) try {
  const std::optional<double> score = contest_.measure(entrant);
  const auto& [trial, measurement] = entrant.result;
  context_.database.record_trial(problem_, target_, entrant.result, seconds_since(start_));
  search.record(trial.schedule, score);
  ++trials_;
  failures_ += measurement ? 0 : 1;
  // Other load can flatter either the ratio or the peak's own time.
  if (peak_ && measurement && near_the_peak * measurement->ratio <= peak_->arithmetic_ratio &&
      near_the_peak * measurement->seconds <= timed_flops(problem_) / peak_->flops_per_second)
    ++trials_at_peak_;
  if (contest_.best_score() < worthwhile_gain * last_gain_.ratio)
    last_gain_ = {contest_.best_score(), trials_, seconds_since(start_)};
} catch (const MachineBusy&) {
  ++untimed_;  // Nothing is recorded, so a later run may try it.
}

const char* ProblemTuner::reason_to_stop(double seconds) const {
  if (context_.is_exhaustive) return nullptr;
  // One lucky timing must not end a search, so it waits for more schedules that are as fast.
  if (trials_at_peak_ >= 3) return "it is at the machine's peak";
  const bool is_stuck = trials_ - last_gain_.trials >= patient_trials &&
                        seconds_since(start_) - last_gain_.elapsed >= patient_share * seconds;
  return is_stuck ? "it stopped improving" : nullptr;
}

const char* ProblemTuner::search_until(Search& search, Deadline deadline) {
  const double seconds = seconds_until(deadline);
  const auto seconds_left = [&] {
    return seconds_until(deadline) -
           std::max(final_share * seconds, contest_.final_seconds(choose_finalists({}, search).size()));
  };
  Clock::time_point reported = Clock::now();
  // There is one trial however short the time.
  while (auto entrant = queue_.next(trials_ + untimed_ == 0 ? Deadline::max() : deadline_in(seconds_left()))) {
    try_out(std::move(*entrant), search);
    if (const char* reason = reason_to_stop(seconds)) return reason;
    if (seconds_left() > 0.6 * queue_.latest_seconds()) start_compiling(search);
    if (seconds_since(reported) > progress_seconds) {
      context_.progress << fmt::format("  {} trials, {:.2f}x the generic kernel so far\n", trials_,
                                       1 / contest_.best_score());
      reported = Clock::now();
    }
  }
  return nullptr;
}

std::string ProblemTuner::hold_final(const std::vector<Schedule>& schedules, double seconds) {
  queue_.clear();
  const SearchLimits& limits = context_.limits;
  // A range's pieces share their weights, which a generic kernel packs in its own way.
  const bool generic_may_win = (limits.algorithm.empty() || limits.algorithm == generic_.schedule.word) &&
                               fits_growth(problem_.key, generic_.schedule, limits.weight_growth) &&
                               (!has_range(problem_) || !has_weights(problem_.key));
  const Deadline deadline = deadline_in(seconds);
  std::vector<Entrant> entrants = context_.compiler.enter(tuned_kernels(problem_, schedules, target_));
  const Final final = contest_.hold_final(std::move(entrants), seconds_until(deadline), generic_may_win);
  const bool is_decided =
      context_.database.record_final(problem_, target_, final.results, final.winner,
                                     is_ruled_out(context_.database.winner(problem_, target_), limits));
  return final.verdict() + (is_decided ? "" : "\n  The standing winner stays, since it missed this race.");
}

bool ProblemTuner::tune(double seconds, const std::vector<Winner>& winners) {
  const Deadline deadline = deadline_in(seconds - seconds_since(start_));
  Search search = new_search();
  if (search.is_empty()) return false;
  const double generic_seconds = time_generic();
  search.start_from(generic_.schedule, precedents_for(problem_, target_, winners));
  const std::optional<double> best_so_far =
      recall_trials(context_.database, problem_, target_, context_.cache, search, generic_seconds);

  quickest_ = quickest_trial(context_.database, problem_, target_, context_.cache, search);
  // The finalists of earlier runs are compiled first, so that the final does not wait for them.
  const std::vector<Schedule> earlier_finalists =
      choose_finalists(incumbents(search, &context_.progress), search);
  for (Entrant& entrant : context_.compiler.enter(tuned_kernels(problem_, earlier_finalists, target_))) {
    if (best_so_far && entrant.result.trial.schedule == search.fastest(1)[0])
      contest_.go_on_from(entrant, *best_so_far);
  }
  start_compiling(search);
  contest_.verify_generic();
  time_roofline(search);
  const char* reason = search_until(search, deadline);
  const std::string verdict = hold_final(choose_finalists(incumbents(search), search),
                                         std::min(seconds_until(deadline), 2 * final_share * seconds));
  context_.progress << fmt::format("  {} trials, {} failed{}{}; {}\n", trials_, failures_,
                                   reason == nullptr ? "" : ", until ", reason == nullptr ? "" : reason,
                                   verdict);
  if (contest_.is_machine_busy())
    context_.progress << fmt::format(
        "  Warning: the machine is busy. Disturbed timings were corrected or repeated, which left time for "
        "fewer trials{}.\n",
        untimed_ == 0 ? "" : fmt::format(", and {} candidate(s) could not be timed", untimed_));
  return true;
}

std::optional<Trial> ProblemTuner::first_right_claim() {
  for (Entrant& entrant : context_.compiler.enter(tuned_kernels(problem_, incumbents(new_search()), target_))) {
    if (contest_.passes(entrant)) return entrant.result.trial;
  }
  return std::nullopt;
}

void ProblemTuner::settle() {
  const Search search = new_search();
  const std::vector<Schedule> rivals = incumbents(search, &context_.progress);
  contest_.verify_generic();
  contest_.time_generic();
  time_roofline(search);
  context_.progress << fmt::format("  {}\n", hold_final(rivals, 0.5 + contest_.final_seconds(1)));
}

}  // namespace tilesmith
