#include "tuner/search/workload_tuner.h"

#include <algorithm>
#include <numeric>

#include "runtime/error.h"
#include "runtime/problem/text.h"
#include "tuner/measure/failure.h"

namespace tilesmith {
namespace {

// This much of the budget is shared equally, so that a cheap problem still gets a search.
constexpr double equal_part = 0.4;

double seconds_until(Deadline deadline) { return -seconds_since(deadline); }

// Times the generic kernels for a tenth of the budget at most, and extrapolates by arithmetic to the rest.
std::vector<double> survey(const TuningContext& context, const Workload& workload,
                           const std::vector<KernelSpec>& generic, Deadline deadline) {
  const Deadline end = deadline_in(workload.size() == 1 ? 0 : seconds_until(deadline) / 10);
  std::vector<double> seconds;
  double timed_flops = 1;
  double timed_seconds = 1e-11;
  for (const auto& [problem, count, name] : workload) {
    double call = flops_of(problem.key) * timed_seconds / timed_flops;
    try {
      if (2 * call < seconds_until(end)) {
        call = ProblemTuner(context, problem, generic).time_generic();
        timed_flops += flops_of(problem.key);
        timed_seconds += call;
      }
    } catch (const KernelFailure&) {  // NOLINT(bugprone-empty-catch): tuning it fails again, and says why.
    }
    seconds.push_back(call * static_cast<double>(count));
  }
  return seconds;
}

}  // namespace

void check_memory(const Workload& workload, int64_t memory_limit) {
  for (const WorkloadEntry& entry : workload) {
    if (const int64_t bytes = measuring_bytes(entry.problem.key); bytes > memory_limit) {
      unsupported(
          "'{}' is too large for memory: tuning it takes {} MiB, and the limit is {} MiB (--memory-limit)",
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

std::vector<double> budget_shares(const std::vector<double>& workload_seconds) {
  const double total = std::reduce(workload_seconds.begin(), workload_seconds.end());
  std::vector<double> shares;
  shares.reserve(workload_seconds.size());
  for (const double seconds : workload_seconds) {
    shares.push_back(equal_part / static_cast<double>(workload_seconds.size()) +
                     (1 - equal_part) * seconds / total);
  }
  return shares;
}

int tune_workload(const TuningContext& context, const Workload& workload, Deadline deadline) {
  const std::vector<KernelSpec> generic = generic_kernels(context.compiler.installation());
  std::set<std::string> targets;
  for (const WorkloadEntry& entry : workload) targets.insert(target_for(entry.problem.key, context.cpu).name());
  context.progress << fmt::format("Tuning {} problem(s) for {:.0f} s on {}\n", workload.size(),
                                  seconds_until(deadline), fmt::join(targets, " and on "));
  const std::vector<double> shares = budget_shares(survey(context, workload, generic, deadline));
  std::vector<size_t> order(workload.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return shares[i]; });

  double shares_left = 1;
  int failed = 0;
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
      if (!ProblemTuner(context, problem, generic).tune(seconds))
        context.progress << "  skipped: --algorithm or --max-weight-growth leaves it no schedule\n";
    } catch (const KernelFailure& failure) {
      context.progress << fmt::format("  failed ({}): {}\n", failure.status(), failure.what());
      ++failed;
    }
  }
  return failed;
}

}  // namespace tilesmith
