#include "tuner/search/workload_tuner.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "runtime/error.h"
#include "runtime/problem/text.h"
#include "tuner/measure/failure.h"
#include "tuner/search/precedents.h"
#include "tuner/workload/budget.h"

namespace tilesmith {
namespace {

// Each problem's part of the workload's time. It times the generic kernels for a twentieth of the budget at
// most, the likeliest to matter first, and scales the guesses for the rest by those.
std::vector<double> survey(const TuningContext& context, const Workload& workload, const Catalogue& generic,
                           Deadline deadline) {
  const Deadline end = deadline_in(workload.size() == 1 ? 0 : seconds_until(deadline) / 20);
  std::vector<double> seconds = guessed_seconds(workload);
  double guessed = 0;
  double timed = 0;
  for (const size_t i : by_falling(seconds)) {
    const auto& [problem, count, name] = workload[i];
    const double scale = guessed == 0 ? 1 : timed / guessed;
    const double guess = std::exchange(seconds[i], seconds[i] * scale);
    if (2 * scale * guessed_seconds(problem.key) >= seconds_until(end)) continue;
    try {
      timed += seconds[i] = ProblemTuner(context, problem, generic).time_generic() * static_cast<double>(count);
      guessed += guess;
    } catch (const KernelFailure&) {  // NOLINT(bugprone-empty-catch): tuning it fails again, and says why.
    } catch (const MachineBusy&) {    // NOLINT(bugprone-empty-catch): the guess stands.
    }
  }
  return seconds;
}

// Tunes each of a range's pieces, or a problem that has none. Each new winner joins `winners`.
void tune_pieces(TuningContext context, const Problem& problem, const Catalogue& generic,
                 std::vector<Winner>& winners, double seconds) {
  const Deadline deadline = deadline_in(seconds);
  const std::vector<Problem> pieces = pieces_of(problem);
  for (size_t done = 0; done < pieces.size() && (done == 0 || seconds_until(deadline) > 0); ++done) {
    const Problem& piece = pieces[done];
    // The whole range chooses the weights' layout for all, and gets a double share.
    const double extra = done == 0 ? 1 : 0;
    const double share = (1 + extra) / (static_cast<double>(pieces.size() - done) + extra);
    if (pieces.size() > 1) context.progress << fmt::format(" Up to {}:\n", most_of(piece));
    if (!ProblemTuner(context, piece, generic).tune(share * seconds_until(deadline), winners))
      context.progress
          << "  skipped: --algorithm, --max-weight-growth or a wider range's weights leave it no schedule\n";
    const auto winner = context.database.winner(piece, target_for(piece.key, context.cpu));
    if (winner) winners.push_back(*winner);
    if (done > 0) continue;
    if (!winner || is_stale(*winner)) return;
    context.limits.packer = winner->trial.schedule;
  }
}

}  // namespace

void check_memory(const Workload& workload, int64_t memory_limit) {
  for (const WorkloadEntry& entry : workload) {
    if (const int64_t bytes = measuring_bytes(entry.problem); bytes > memory_limit) {
      unsupported(
          "'{}' is too large for memory: measuring it takes {} MiB, and the limit is {} MiB (tune's "
          "--memory-limit)",
          to_text(entry.problem), bytes >> 20, memory_limit >> 20);
    }
  }
}

void check_algorithm(const Workload& workload, const std::string& algorithm) {
  if (algorithm.empty()) return;
  std::set<std::string_view> known;
  for (const WorkloadEntry& entry : workload) {
    for (const Space& space : spaces_for(entry.problem, {})) known.insert(space.algorithm().name);
  }
  if (!known.contains(algorithm))
    reject("no problem of the workload has the algorithm {:?}; they have {}", algorithm,
           fmt::join(known, ", "));
}

int tune_workload(const TuningContext& context, const Workload& workload, Deadline deadline,
                  const std::function<void(const WorkloadEntry&)>& note_finished) {
  const Catalogue generic(context.compiler.installation());
  std::set<std::string> targets;
  for (const WorkloadEntry& entry : workload) targets.insert(target_for(entry.problem.key, context.cpu).name());
  context.progress << fmt::format("Tuning {} problem(s) for {:.0f} s on {}\n", workload.size(),
                                  seconds_until(deadline), fmt::join(targets, " and on "));
  const std::vector<double> times = survey(context, workload, generic, deadline);
  const std::vector<double> shares = budget_shares(times, seconds_until(deadline), [&](size_t i) {
    return static_cast<double>(pieces_of(workload[i].problem).size());
  });
  std::vector<size_t> order = by_falling(shares);
  if (std::erase_if(order, [&](size_t i) { return shares[i] == 0; }) > 0) {
    double covered = 0;
    for (const size_t i : order) covered += times[i];
    context.progress << fmt::format(
        "The budget goes to {} problem(s), which take {:.0f}% of the time. The other {} keep their generic "
        "kernels.\n",
        order.size(), 100 * covered / std::reduce(times.begin(), times.end()), workload.size() - order.size());
  }

  std::vector<Winner> winners = context.database.winners();
  std::ranges::copy(context.claims, std::back_inserter(winners));
  std::ranges::move(shipped_winners(context.compiler.installation()), std::back_inserter(winners));
  double shares_left = 1;
  int failed = 0;
  int unmeasured = 0;
  for (size_t done = 0; done < order.size(); ++done) {
    if (done > 0 && seconds_until(deadline) <= 0) {
      context.progress << fmt::format("The budget ran out before the last {} problem(s).\n",
                                      order.size() - done);
      break;
    }
    const auto& [problem, count, name] = workload[order[done]];
    const double seconds = std::max(seconds_until(deadline), 0.0) * shares[order[done]] / shares_left;
    shares_left -= shares[order[done]];
    context.progress << fmt::format("[{}/{}] {}{}{} ({:.1f} s)\n", done + 1, order.size(), name,
                                    name.empty() ? "" : ": ", to_text(problem), seconds);
    try {
      tune_pieces(context, problem, generic, winners, seconds);
      note_finished(workload[order[done]]);
    } catch (const KernelFailure& failure) {
      context.progress << fmt::format("  failed ({}): {}\n", failure.status(), failure.what());
      ++failed;
    } catch (const MachineBusy& busy) {
      context.progress << fmt::format("  {}\n", busy.what());
      ++unmeasured;
    }
  }
  if (unmeasured > 0)
    context.progress << fmt::format(
        "Warning: {} problem(s) could not be measured, and keep the kernels that they had. Tune again when the "
        "machine is idle, or with fewer --threads.\n",
        unmeasured);
  return failed;
}

}  // namespace tilesmith
