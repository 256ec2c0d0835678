#include "tuner/search/generic_rules.h"

#include <cmath>
#include <map>

#include "runtime/problem/text.h"
#include "tuner/workload/text_file.h"

namespace tilesmith {
namespace {

constexpr size_t fewest_voters = 3;
// Times over the old kernel's: the geometric mean must be below the first, and each below the second.
constexpr double worthwhile = 0.98;
constexpr double tolerable = 1.05;

Schedule elected(Schedule schedule, const std::vector<Winner>& voters) {
  std::map<Line::Pair, size_t> votes;
  for (const Winner& voter : voters) {
    if (voter.trial.schedule.word != schedule.word) continue;
    for (const Line::Pair& knob : voter.trial.schedule.pairs) ++votes[knob];
  }
  for (const auto& [knob, count] : votes) {
    if (2 * count > voters.size() && schedule.find(knob.name) != nullptr) schedule.set(knob.name, knob.value);
  }
  return schedule;
}

bool is_better(const KernelSpec& candidate, const KernelSpec& rule, const std::vector<Winner>& voters,
               const Compiler& compiler, std::ostream& log) {
  const std::vector<Entrant> entrants = compiler.enter({rule, candidate});
  double mean = 1;
  double worst = 0;
  for (const Winner& voter : voters) {
    Contest contest(compiler.installation().measure_worker, voter.problem,
                    {voter.target.threads, default_memory_limit(), voter.measurement.cache}, entrants[0]);
    contest.time_generic();
    const auto time = contest.hold_final({entrants[1]}, 0.5).results[1].measurement;
    if (!time) return false;
    mean *= std::pow(time->ratio, 1 / static_cast<double>(voters.size()));
    worst = std::max(worst, time->ratio);
  }
  log << fmt::format("  {:.2f}x as fast on its {} problems, and {:.2f}x at worst\n", 1 / mean, voters.size(),
                     1 / worst);
  return mean < worthwhile && worst < tolerable;
}

}  // namespace

std::string improved_rules(const std::vector<Winner>& winners, const Compiler& compiler, std::ostream& log) {
  const Isa isa = winners[0].target.isa;
  const std::vector<KernelSpec> rules = generic_kernels(compiler.installation());
  std::map<const KernelSpec*, std::vector<Winner>> served;
  for (const Winner& winner : winners) {
    if (winner.target.isa != isa || !can_time_here(winner.target))
      reject("--generic needs winners of this machine, for one instruction set; choose them with --target");
    served[&generic_kernel_for(rules, winner.problem, isa)].push_back(winner);
  }
  std::vector<std::string> lines = read_lines(generic_rules(compiler.installation(), isa));
  for (const auto& [rule, voters] : served) {
    KernelSpec candidate = *rule;
    candidate.schedule = elected(rule->schedule, voters);
    if (voters.size() < fewest_voters || candidate.schedule == rule->schedule) continue;
    log << fmt::format("Trying {} -> {}\n", rule->problems, to_text(candidate.schedule));
    if (!is_better(candidate, *rule, voters, compiler, log)) continue;
    std::ranges::replace_if(
        lines, [&](const std::string& line) { return line.starts_with(candidate.problems + " ->"); },
        fmt::format("{} -> {}", candidate.problems, to_text(candidate.schedule)));
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

}  // namespace tilesmith
