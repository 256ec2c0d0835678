// tilesmith-replay: runs this build's search against the trials of a long `tune --exhaustive`, so that a change
// to the search is judged without noise. Each problem starts from the other problems' winners, never from its
// own.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <iostream>

#include "runtime/problem/text.h"
#include "tuner/compile/catalogue.h"
#include "tuner/database/database.h"
#include "tuner/search/precedents.h"
#include "tuner/system/table.h"

using namespace tilesmith;

namespace {

// A schedule's time over the generic kernel's. Single timings are noisy, and no run covers a whole space, so it
// is what all the recorded trials together suggest. A schedule far from them all is taken to be somewhat
// slower.
class Recording {
 public:
  Recording(const Database& database, const Winner& winner)
      : spaces_(spaces_for(winner.problem, host_machine(winner.target))) {
    const std::vector<MeasuredTrial> trials =
        database.trials(winner.problem, winner.target, winner.measurement.cache);
    for (const auto& [trial, time] : trials) {
      const Space* space = space_of(trial.schedule);
      if (trial.is_generic || space == nullptr) continue;
      (time ? timed_ : failed_).insert(trial.schedule);
      if (time)
        surrogate_.learn({*space, trial.schedule}, std::log(time->ratio) - expected(*space, trial.schedule));
    }
    for (const Schedule& schedule : timed_) best_ = std::min(best_, time_of(schedule));
  }

  [[nodiscard]] bool has(const Schedule& schedule) const {
    return timed_.contains(schedule) || failed_.contains(schedule);
  }
  [[nodiscard]] double best() const { return best_; }

  [[nodiscard]] double time_of(const Schedule& schedule) const {
    if (failed_.contains(schedule)) return HUGE_VAL;
    const Space& space = *space_of(schedule);
    const auto [mean, deviation] = surrogate_.guess({space, schedule});
    return std::exp(expected(space, schedule) + mean + deviation / 2);
  }

 private:
  [[nodiscard]] const Space* space_of(const Schedule& schedule) const {
    const auto space =
        std::ranges::find_if(spaces_, [&](const Space& one) { return one.estimate(schedule).has_value(); });
    return space == spaces_.end() ? nullptr : &*space;
  }
  static double expected(const Space& space, const Schedule& schedule) {
    return std::log(*space.estimate(schedule)) / 2;
  }

  std::vector<Space> spaces_;
  std::set<Schedule> timed_, failed_;
  Surrogate surrogate_{0.07};
  double best_ = 1;
};

// A search whose times come from a recording.
struct Replay {
  // Goes on to that many trials, and gives the leader's time over the best.
  double gap_after(size_t length) {
    for (; trials < length; ++trials) {
      std::ranges::move(search.propose(jobs - queue.size()), std::back_inserter(queue));
      if (queue.empty()) break;
      const double time = recording.time_of(queue[0]);
      search.record(queue[0], std::isfinite(time) ? std::optional(time) : std::nullopt);
      leader = std::min(leader, time);
      unrecorded += recording.has(queue[0]) ? 0 : 1;
      if (is_verbose)
        std::cout << fmt::format("{:6.3f}{} {}\n", time / recording.best(), recording.has(queue[0]) ? ' ' : '?',
                                 to_text(queue[0]));
      queue.erase(queue.begin());
    }
    return std::max(leader / recording.best(), 1.0);
  }

  const Recording& recording;
  Search& search;
  size_t jobs;
  bool is_verbose;
  std::vector<Schedule> queue;
  double leader = 1;
  size_t trials = 0;
  size_t unrecorded = 0;
};

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> files;
  std::vector<size_t> lengths{4, 8, 12, 16, 32};
  size_t jobs = 2;
  bool is_verbose = false;
  bool starts_cold = false;
  CLI::App app(
      "Prints how much slower than the recorded best the search's leader is, after each number of trials.");
  app.add_option("DATABASE", files)->required();
  app.add_option("--trials", lengths, "In rising order");
  app.add_option("--jobs", jobs, "Schedules that are compiled at once");
  app.add_flag("--no-precedents", starts_cold);
  app.add_flag("--verbose", is_verbose, "Print every trial");
  CLI11_PARSE(app, argc, argv);

  std::vector<Winner> known = shipped_winners(Installation());
  for (const std::string& file : files)
    std::ranges::move(Database(file, Database::Access::read).winners(), std::back_inserter(known));
  const Catalogue generic{Installation()};
  std::vector<std::vector<std::string>> rows{{"problem"}};
  for (const size_t length : lengths) rows[0].push_back(std::to_string(length));
  rows[0].emplace_back("unrecorded");
  std::vector<double> logs(lengths.size());
  for (const std::string& file : files) {
    const Database database(file, Database::Access::read);
    for (const Winner& winner : database.winners()) {
      const Recording recording(database, winner);
      std::vector<Winner> others;
      std::ranges::copy_if(known, std::back_inserter(others), [&](const Winner& other) {
        return !starts_cold && other.problem.key != winner.problem.key;
      });
      Search search(spaces_for(winner.problem, host_machine(winner.target)));
      search.start_from(generic.kernel_for(winner.problem, winner.target.isa).schedule,
                        precedents_for(winner.problem, winner.target, others));
      Replay replay{recording, search, jobs, is_verbose};
      rows.push_back({to_text(winner.problem)});
      for (size_t column = 0; column < lengths.size(); ++column) {
        const double gap = replay.gap_after(lengths[column]);
        logs[column] += std::log(gap);
        rows.back().push_back(fmt::format("{:.1f}%", 100 * (gap - 1)));
      }
      rows.back().push_back(std::to_string(replay.unrecorded));
      if (is_verbose)
        std::cout << fmt::format("{} was won by\n        {}\n\n", to_text(winner.problem),
                                 to_text(winner.trial.schedule));
    }
  }
  const auto problems = static_cast<double>(rows.size() - 1);
  rows.push_back({"geometric mean"});
  for (const double sum : logs) rows.back().push_back(fmt::format("{:.1f}%", 100 * std::expm1(sum / problems)));
  std::cout << format_table(rows, '<' + std::string(lengths.size() + 1, '>'));
  return 0;
} catch (const std::exception& error) {
  std::cerr << "replay: " << error.what() << '\n';
  return 1;
}
