#include "tuner/kit/kit.h"

#include "runtime/problem/text.h"
#include "tuner/compile/architecture.h"
#include "tuner/kit/format.h"
#include "tuner/search/history.h"
#include "tuner/search/precedents.h"

namespace tilesmith {
namespace {

// Estimates compare algorithms only roughly, so each gets this many places in a first kit.
constexpr size_t places_per_algorithm = 2;

std::optional<Target> earlier_target(const KitOrder& order, const Database* history) {
  std::vector<Target> targets = history == nullptr ? std::vector<Target>() : history->targets();
  std::erase_if(targets, [&](const Target& target) {
    return target.isa != tier_of(order.isa) || target.threads != order.threads.value_or(target.threads) ||
           target.processor != order.processor.value_or(target.processor);
  });
  if (targets.size() > 1) {
    std::string names;
    for (const Target& target : targets) names += fmt::format("\n  {}", target.name());
    reject(
        "the database has trials of several such targets; choose one to go on from with --processor and "
        "--threads:{}",
        names);
  }
  return targets.empty() ? std::nullopt : std::optional(targets[0]);
}

// With no times to go by, every algorithm gets a few places.
std::vector<Schedule> first_candidates(const std::vector<Space>& spaces, Search& search, size_t count) {
  std::vector<Schedule> schedules = search.propose(count / 2);
  const auto take = [&](const Schedule& schedule) {
    if (schedules.size() < count && std::ranges::count(schedules, schedule) == 0) schedules.push_back(schedule);
  };
  for (size_t place = 0; place < places_per_algorithm; ++place) {
    for (const Space& space : spaces) {
      if (const std::vector<Candidate> seeds = space.seeds(); place < seeds.size()) take(seeds[place].schedule);
    }
  }
  std::ranges::for_each(search.propose(count), take);
  return schedules;
}

}  // namespace

void write_kit(const KitOrder& order, const Database* history, const Compiler& compiler, const fs::path& folder,
               std::ostream& log) {
  const Installation programs = built_for(architecture_of(order.isa), compiler.installation());
  const std::optional<Target> earlier = earlier_target(order, history);
  log << (earlier ? fmt::format("Going on from the trials on {}\n", earlier->name())
                  : "The database has no trials of this target, so this is a first kit.\n");
  Manifest manifest{order.isa, earlier ? earlier->threads : order.threads.value_or(0), order.cache};
  // An unknown count of threads gets the knobs of several.
  const Target target = earlier.value_or(Target{"", tier_of(order.isa), order.threads.value_or(2)});
  const Catalogue generic(compiler.installation());

  std::vector<Winner> winners = shipped_winners(compiler.installation());
  if (history != nullptr) std::ranges::move(history->winners(), std::back_inserter(winners));

  const TemporaryFolder work;
  const auto compile = [&](const std::vector<KernelSpec>& kernels) {
    std::vector<Entrant> entrants = compiler.enter(kernels);
    for (auto& [result, loadable] : entrants) {
      const fs::path name = "kernels" / fs::path(loadable.path).filename();
      if (result.trial.status == "ok")
        fs::copy(loadable.path, work.path() / name, fs::copy_options::skip_existing);
      loadable.path = name;
    }
    return entrants;
  };
  fs::create_directory(work.path() / "kernels");
  for (const auto& [problem, count, name] : order.workload) {
    log << fmt::format("[{}/{}] {}\n", manifest.problems.size() + 1, order.workload.size(), to_text(problem));
    const KernelSpec& fallback = generic.kernel_for(problem, order.isa);
    const std::vector<Space> spaces = spaces_for(
        problem, {.isa = order.isa, .threads = target.threads, .has_cold_weights = order.cache == Cache::cold},
        order.limits);
    Search search(spaces);
    search.start_from(fallback.schedule, precedents_for(problem, target, winners));
    const bool has_times = earlier && recall_trials(*history, problem, target, order.cache, search);
    const std::vector<Schedule> incumbents =
        earlier ? choose_finalists(
                      incumbents_among(history->winner(problem, target), {}, {}, order.limits, search), search)
                : std::vector<Schedule>();
    std::vector<Schedule> candidates =
        has_times ? search.propose(order.candidates) : first_candidates(spaces, search, order.candidates);
    manifest.problems.push_back({problem, compile({fallback})[0],
                                 compile(tuned_kernels(problem, candidates, target)),
                                 compile(tuned_kernels(problem, incumbents, target)),
                                 fits_growth(problem.key, fallback.schedule, order.limits.weight_growth)});
  }
  write_manifest(manifest, work.path());
  fs::copy(programs.kit_runner(), work.path() / "run");
  fs::copy(programs.measure_worker, work.path());

  fs::create_directories(folder);
  const TemporaryFolder staged(folder);
  fs::copy(work.path(), staged.path(), fs::copy_options::recursive);
  move_files(staged.path(), folder);
}

}  // namespace tilesmith
