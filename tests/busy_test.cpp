// Timing on a machine that has other work.
#include <sched.h>

#include <atomic>
#include <thread>

#include "tests/support.h"
#include "tuner/database/schedule_file.h"
#include "tuner/measure/timed_team.h"
#include "tuner/search/history.h"

namespace tilesmith {
namespace {

double cpu_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

// Longer than a scheduler's turn.
constexpr double work_seconds = 0.05;

void work() {
  for (const double start = cpu_seconds(); cpu_seconds() < start + work_seconds;) {
  }
}

// Three busy loops share the calling thread's CPU.
class Crowd {
 public:
  Crowd() {
    cpu_set_t own{};
    CPU_SET(sched_getcpu(), &own);
    sched_setaffinity(0, sizeof own, &own);
    for (std::jthread& loop : loops_)
      loop = std::jthread([](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
        }
      });
  }

 private:
  std::array<std::jthread, 3> loops_;
};

TEST(BusyMachine, OneThreadsTimeLeavesOutWhatItWaited) {
  TimedTeam team(1);
  const Crowd crowd;
  EXPECT_NEAR(median(race({work}, 3, {team.stopwatch()})[0]), work_seconds, 0.1 * work_seconds);
  EXPECT_TRUE(team.has_seen_busy_machine());
}

TEST(BusyMachine, SeveralThreadsGetNoTimeIfOneWaited) {
  if (allowed_cpus() < 2) GTEST_SKIP();
  TimedTeam team(2);
  const Crowd crowd;
  EXPECT_THROW(race({[&] { team.pool().for_each(2, [](int) { work(); }); }}, 1, {team.stopwatch()}),
               MachineBusy);
}

TEST(BusyMachine, ADisturbedSampleIsTakenAgainAndNeverCounts) {
  int readings = 0;
  const auto two_in_three = [&](const std::function<void()>&) {
    return ++readings % 3 == 0 ? std::optional(7.0) : std::nullopt;
  };
  EXPECT_THAT(race({[] {}, [] {}}, 4, {two_in_three}), testing::Each(testing::ElementsAre(7, 7, 7, 7)));
}

class BusyRuns : public InFolder {
 protected:
  // Records a trial of the search's next schedule.
  Schedule record(const Measurement& measurement) {
    const Schedule schedule = proposer.propose(1).at(0);
    database.record_trial(problem, target, {trial_of(problem, schedule, target), measurement});
    return schedule;
  }

  [[nodiscard]] Outcome beside_busy_loops(const std::string& command) const {
    return shell(
        fmt::format("for i in $(seq {}); do timeout 200 sh -c 'while :; do :; done' & done\n"
                    "{}; status=$?; kill $(jobs -p); exit $status",
                    3 * allowed_cpus(), command));
  }

  Problem problem = parse_problem("gemm m=40 n=40 k=40");
  Target target{host_cpu(), host_isa(), 1};
  Database database{path("tilesmith.db"), Database::Access::write};
  Search proposer{spaces_for(problem, host_machine(target))};
};

TEST_F(BusyRuns, ALaterRunForgetsTheirRatiosAndRacesTheQuickestTrial) {
  database.begin_run(new_run());
  const Schedule sound = record({.seconds = 6, .ratio = 0.5});
  database.begin_run(new_run());
  const Schedule flattered = record({.seconds = 2.5, .ratio = 2.5 / 100});
  const Schedule quickest = record({.seconds = 1, .ratio = 1.0 / 12});

  Search trusting(spaces_for(problem, host_machine(target)));
  recall_trials(database, problem, target, Cache::warm, trusting);
  EXPECT_THAT(trusting.fastest(1), testing::ElementsAre(flattered));

  Search search(spaces_for(problem, host_machine(target)));
  EXPECT_EQ(recall_trials(database, problem, target, Cache::warm, search, 12), 0.5);
  EXPECT_THAT(search.fastest(9), testing::ElementsAre(sound));
  EXPECT_EQ(quickest_trial(database, problem, target, Cache::warm, search), quickest);
}

TEST_F(BusyRuns, TuneOnOneThreadSaysThatTheMachineIsBusy) {
  const Outcome outcome = beside_busy_loops("tilesmith tune 'gemm m=800 n=800 k=800' --threads 1 --budget 1");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("the machine is busy"));
}

TEST_F(BusyRuns, BuildKeepsAnOldWinnerThatItCanOnlyVerify) {
  if (allowed_cpus() < 2) GTEST_SKIP();
  const Problem large = parse_problem("gemm m=2000 n=2000 k=2000");
  target.threads = 2;
  const Schedule schedule = Search(spaces_for(large, host_machine(target))).propose(1).at(0);
  write_file(path("old.txt"), to_schedule_file({{large, target, {schedule, false, 0, "0"}}}));
  const Outcome outcome = beside_busy_loops("tilesmith build --schedules old.txt -o out");
  EXPECT_THAT(outcome.err, HasSubstr("could not be measured"));
  EXPECT_THAT(outcome.err, HasSubstr("with 1 tuned kernel(s)"));
  EXPECT_EQ(beside_busy_loops("tilesmith export --schedules old.txt").out, read_file(path("old.txt")));
}

TEST_F(BusyRuns, SeveralThreadsAreTunedOnAQuietMachine) {
  if (allowed_cpus() < 2) GTEST_SKIP();
  succeeds(
      "tilesmith tune 'gemm m=200 n=200 k=200' --threads 2 --budget 1 -o out; tilesmith verify out --tolerance "
      "100");
  EXPECT_EQ(succeeds("tilesmith export | grep -c threads=2"), "1\n");
}

TEST_F(BusyRuns, TuneTakesNoMoreThreadsThanItHasCpus) {
  EXPECT_THAT(
      succeeds(fmt::format("OMP_NUM_THREADS=2 taskset -c {} tilesmith tune 'gemm m=9 n=9 k=9' --budget 0.1",
                           sched_getcpu())),
      HasSubstr(", 1 thread\n"));
}

TEST_F(BusyRuns, TuneSaysWhatItCouldNotMeasureAndRecordsNoneOfIt) {
  if (allowed_cpus() < 2) GTEST_SKIP();
  const Outcome outcome = beside_busy_loops(
      "tilesmith tune 'gemm m=2000 n=2000 k=2000' --threads 2 --budget 1 --checkpoint finished");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("1 problem(s) could not be measured"));
  EXPECT_EQ(succeeds("sqlite3 tilesmith.db 'SELECT count(*) FROM measurements'; test ! -e finished"), "0\n");
}

}  // namespace
}  // namespace tilesmith
