#include <cmath>
#include <iostream>

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "tuner/cli/commands.h"
#include "tuner/cluster/campaign.h"
#include "tuner/cluster/checkpoint.h"
#include "tuner/cluster/shard.h"
#include "tuner/database/schedule_file.h"
#include "tuner/report/winners.h"
#include "tuner/search/workload_tuner.h"
#include "tuner/workload/budget.h"

namespace tilesmith {
namespace {

constexpr double build_seconds = 1;

struct Outcome {
  std::set<Target> targets;
  std::string failure;  // Empty if there was none.
};

Target cpu_target(const Options& options) {
  Target target{host_cpu(), options.isa && !is_for_gpu(options) ? tier_of(parse_isa(*options.isa)) : host_isa(),
                options.threads.value_or(host_threads())};
  if (!can_run(host_isa(), target.isa))
    reject("this CPU cannot run {}; its best is {}. To tune for another machine, use `tilesmith kit`",
           *options.isa, to_text(host_isa()));
  if (target.threads > allowed_cpus()) {
    std::cerr << fmt::format("Warning: {} threads will share {} CPU(s), which distorts their times.\n",
                             target.threads, allowed_cpus());
  }
  return target;
}

Outcome tune_here(const Options& options, const Workload& workload, std::vector<Winner> claims,
                  const Compiler& compiler) {
  const Checkpoint checkpoint(options.checkpoint);
  const Workload unfinished = checkpoint.unfinished(workload);
  const double budget = options.budget.value_or(default_budget(workload)) *
                        static_cast<double>(unfinished.size()) / static_cast<double>(workload.size());
  const Deadline deadline = deadline_in(budget - (options.output ? std::min(build_seconds, budget / 10) : 0));
  const Target cpu = cpu_target(options);
  const int64_t memory_limit =
      options.memory_limit_mib ? *options.memory_limit_mib << 20 : default_memory_limit();
  check_memory(workload, memory_limit);
  Outcome outcome;
  for (const WorkloadEntry& entry : workload) outcome.targets.insert(target_for(entry.problem.key, cpu));

  Database database(database_file(options), Database::Access::write);
  if (unfinished.size() < workload.size())
    std::cerr << fmt::format("Skipping the {} problem(s) that the checkpoint lists.\n",
                             workload.size() - unfinished.size());
  if (unfinished.empty()) return outcome;
  database.begin_run(new_run());
  const TuningContext context{compiler,         database,           std::cerr,         cpu,
                              memory_limit,     limits_of(options), cache_of(options), options.is_exhaustive,
                              std::move(claims)};
  const int failed =
      tune_workload(context, unfinished, deadline, [&](const WorkloadEntry& entry) { checkpoint.note(entry); });
  if (failed > 0) outcome.failure = fmt::format("{} problem(s) could not be tuned", failed);
  return outcome;
}

// Those that a shard's own `tune` needs.
std::vector<std::string> search_arguments(const Options& options) {
  std::vector<std::string> arguments{fmt::format("--cache={}", to_text(cache_of(options)))};
  if (options.budget) arguments.push_back(fmt::format("--budget={}", *options.budget));
  if (options.threads) arguments.push_back(fmt::format("--threads={}", *options.threads));
  if (options.isa) arguments.push_back("--isa=" + *options.isa);
  if (!options.algorithm.empty()) arguments.push_back("--algorithm=" + options.algorithm);
  if (options.memory_limit_mib)
    arguments.push_back(fmt::format("--memory-limit={}", *options.memory_limit_mib));
  if (std::isfinite(options.max_weight_growth))
    arguments.push_back(fmt::format("--max-weight-growth={}", options.max_weight_growth));
  if (options.is_exhaustive) arguments.emplace_back("--exhaustive");
  return arguments;
}

Outcome tune_on_slurm(const Options& options, const Workload& workload, std::vector<Winner> claims) {
  const Campaign campaign{database_file(options), workload,
                          std::move(claims),      std::min<size_t>(*options.slurm_shards, workload.size()),
                          options.budget,         search_arguments(options),
                          options.sbatch_options};
  auto [targets, failure] = run_campaign(campaign, Installation(), std::cerr);
  return {std::move(targets), std::move(failure)};
}

std::vector<Winner> winners_of(const Workload& workload, const std::set<Target>& targets,
                               const Database& database) {
  std::vector<Winner> winners;
  for (const Target& target : targets) {
    for (const WorkloadEntry& entry : workload) {
      for (const Problem& piece : pieces_of(entry.problem)) {
        if (auto winner = database.winner(piece, target)) winners.push_back(std::move(*winner));
      }
    }
  }
  return winners;
}

// For the processors that were tuned on, which on a cluster need not be this machine's.
void build_tuned(Options options, const Workload& workload, const std::vector<Winner>& tuned,
                 const Database& database, const Compiler& compiler) try {
  for (const Winner& winner : tuned)
    (winner.target.isa == Isa::cuda ? options.gpu : options.cpu) = winner.target.processor;
  std::vector<Winner> winners = database.winners(
      [&](const Problem&, const Target& target) { return options.gpu || target.isa != Isa::cuda; });
  build_library(options, workload, winners, compiler);
} catch (const Error& error) {
  throw std::runtime_error(error.what());  // The database has changed, which bad input never makes it do.
}

}  // namespace

int tune_command(const Options& options) {
  std::vector<std::string> notes;
  Workload workload = workload_of(options, notes);
  if (options.budget && (!std::isfinite(*options.budget) || *options.budget <= 0))
    reject("--budget must be a positive number of seconds, not {}", *options.budget);
  if (options.isa) parse_isa(*options.isa);
  cache_of(options);
  check_algorithm(workload, limits_of(options).algorithm);
  std::vector<Winner> claims = read_schedule_files(options.schedules);
  if (options.output) {
    check_output_folder(*options.output);
    for (const char* part : {"include", "lib", "share"}) check_output_folder(fs::path(*options.output) / part);
  }
  if (options.shard) workload = shard_of(workload, parse_shard(*options.shard));
  if (workload.empty()) {
    std::cerr << "This shard has no problem: there are more shards than problems.\n";
    const Database empty(database_file(options), Database::Access::write);  // For `merge` to find.
    return 0;
  }

  const Compiler compiler{Installation()};
  const auto [targets, failure] = options.slurm_shards
                                      ? tune_on_slurm(options, workload, std::move(claims))
                                      : tune_here(options, workload, std::move(claims), compiler);
  const Database database(database_file(options), Database::Access::browse);
  const std::vector<Winner> winners = winners_of(workload, targets, database);
  std::cout << format_winners(winners, Format::table) << std::flush;
  if (!failure.empty()) throw std::runtime_error(failure);
  if (options.output) build_tuned(options, workload, winners, database, compiler);
  print_notes(notes, "", std::cerr);
  return 0;
}

}  // namespace tilesmith
