// The tuner against candidates that crash, hang or are wrong, and against its own death.
#include "tests/support.h"
#include "tuner/search/workload_tuner.h"

namespace tilesmith {
namespace {

const std::string tiny = "gemm m=4 n=4 k=4";

class Faults : public InFolder {
 protected:
  // An installation whose every candidate is faulty_kernel.cpp, after `prelude` has run.
  [[nodiscard]] Installation faulty(const std::string& fault, const std::string& prelude = "") const {
    Installation installation = built();
    installation.compile_worker = path("compile");
    write_file(installation.compile_worker, fmt::format(R"(#!/bin/bash
{2}
while (($#)); do case $1 in --symbol) s=$2;; --object) o=$2;; --hash) touch "$2";; esac; shift; done
exec c++ -std=c++20 -O2 -fPIC -I'{0}' -DFAULT='"{1}"' -Dfaulty_sizes=${{s}}_sizes -Dfaulty_pack=${{s}}_pack \
  -Dfaulty_run=${{s}}_run -c '{0}/tests/faulty_kernel.cpp' -o "$o"
)",
                                                        SOURCE_DIR, fault, prelude));
    fs::permissions(installation.compile_worker, fs::perms::owner_all);
    return installation;
  }

  // Every candidate must end with `status`. Returns the winner.
  Trial tune(const Installation& installation, const std::string& status) {
    const Compiler compiler(installation);
    Database database(path("t.db"), Database::Access::write);
    database.begin_run(new_run());
    std::ostringstream progress;
    const Target target{"test", host_isa(), 1};
    const Workload workload = read_workload({tiny});
    const TuningContext context{.compiler = compiler,
                                .database = database,
                                .progress = progress,
                                .cpu = target,
                                .memory_limit = int64_t{1} << 30,
                                .is_exhaustive = true};
    EXPECT_EQ(tune_workload(context, workload, deadline_in(1)), 0);
    const std::vector<MeasuredTrial> trials = database.trials(workload[0].problem, target, Cache::warm);
    EXPECT_GT(trials.size(), 1);
    for (const auto& [trial, measurement] : trials)
      EXPECT_EQ(trial.status, trial.is_generic ? "ok" : status) << trial.message;
    return database.winner(workload[0].problem, target).value().trial;
  }
};

TEST_F(Faults, TheStandInPassesWhenItHasNoFault) { tune(faulty("none"), "ok"); }
TEST_F(Faults, ACrashIsRecorded) { EXPECT_TRUE(tune(faulty("crash"), "crashed").is_generic); }
TEST_F(Faults, AHangIsRecorded) { EXPECT_TRUE(tune(faulty("hang"), "timed_out").is_generic); }
TEST_F(Faults, AReadPastAnOperandIsRecorded) { EXPECT_TRUE(tune(faulty("overread"), "crashed").is_generic); }
TEST_F(Faults, NeedingAlignedOperandsNeverWins) { EXPECT_TRUE(tune(faulty("aligned"), "crashed").is_generic); }
TEST_F(Faults, OneDroppedTermNeverWins) { EXPECT_TRUE(tune(faulty("edge"), "wrong").is_generic); }
TEST_F(Faults, ReadingTheOutputAtBetaZeroNeverWins) {
  EXPECT_TRUE(tune(faulty("reads_c"), "wrong").is_generic);
}
TEST_F(Faults, TooMuchMemoryIsRecorded) { EXPECT_TRUE(tune(faulty("greedy"), "out_of_memory").is_generic); }
TEST_F(Faults, ACompilerCrashIsRecorded) {
  EXPECT_TRUE(tune(faulty("none", "kill -SEGV $$"), "compile_failed").is_generic);
}

TEST_F(Faults, ARangesKernelThatIsWrongOnlyAtAnUntimedSizeNeverWins) {
  const Compiler compiler(faulty("edge"));
  const Problem range = parse_problem("gemm m=1..5 n=4 k=4");
  std::vector<Entrant> entrants = compiler.enter({Catalogue(built()).kernel_for(range, host_isa()),
                                                  tuned_kernel(range, parse_line("packed"), host_isa(), 1)});
  Contest contest(built().measure_worker, range, {}, entrants[0]);
  contest.time_generic();
  contest.measure(entrants[1]);
  EXPECT_EQ(entrants[1].result.trial.status, "ok");
  const Final final = contest.hold_final({entrants[1]}, 0, false);
  EXPECT_EQ(final.results[1].trial.status, "wrong");
  EXPECT_EQ(final.winner, 0);
}

TEST_F(Faults, ALuckySampleDoesNotWinTheFinal) {
  const Compiler compiler(faulty("lucky"));
  const Problem problem = parse_problem(tiny);
  std::vector<Entrant> entrants = compiler.enter({Catalogue(built()).kernel_for(problem, host_isa()),
                                                  tuned_kernel(problem, parse_line("packed"), host_isa(), 1)});
  Contest contest(built().measure_worker, problem, {}, entrants[0]);
  contest.time_generic();
  entrants[1].result.measurement = {.seconds = 1e-9, .ratio = 0.01};
  const Final final = contest.hold_final({entrants[1]}, 0, true);
  EXPECT_EQ(final.results[1].trial.status, "ok");
  EXPECT_EQ(final.winner, 0);
}

TEST_F(Faults, AWorkerKilledFromOutsideCostsNoWinner) {
  Database database(path("t.db"), Database::Access::write);
  const Target target{"test", host_isa(), 1};
  const Workload workload = read_workload({"conv c=16 h=12 w=12 filters=8 size=3"});
  const auto winner_after = [&](const Installation& installation) {
    std::ostringstream progress;
    database.begin_run(new_run());
    tune_workload({Compiler(installation), database, progress, target, int64_t{1} << 30, {"direct"}}, workload,
                  deadline_in(0.5));
    return database.winner(workload[0].problem, target).value().trial;
  };
  const Trial first = winner_after(built());
  ASSERT_FALSE(first.is_generic);
  const Trial second = winner_after(faulty("none", "kill -KILL $$"));
  EXPECT_EQ(second.schedule, first.schedule);
  EXPECT_EQ(second.status, "ok");
}

// Starts a long run as $tuner, and waits until it has finished some trials.
const std::string start_tuning = R"sh(
  mkdir tmp
  TMPDIR=$PWD/tmp tilesmith tune 'gemm m=37 n=41 k=43' --db t.db --budget 600 & tuner=$!
  count() { sqlite3 -cmd '.timeout 9000' t.db 'SELECT count(*) FROM trials' 2>/dev/null || echo 0; }
  until [[ -s t.db ]] && (($(count) >= 3)); do sleep 0.1; done
  before=$(count) workers=$(cat /proc/$tuner/task/*/children)
)sh";

TEST_F(Faults, KillingTheTunerKillsItsWorkersAndKeepsItsTrials) {
  const Outcome outcome = shell(start_tuning + R"sh(
    kill -9 $tuner; wait
    [[ -n $workers ]] || exit 10
    for worker in $workers; do
      timeout 10 sh -c "while grep -qs 'State:.[RSD]' /proc/$worker/status; do sleep 0.1; done" || exit 11
    done
    (($(count) >= before)) || exit 12
    tilesmith tune 'gemm m=37 n=41 k=43' --db t.db --budget 1 >/dev/null && sqlite3 t.db 'PRAGMA integrity_check')sh");
  EXPECT_EQ(outcome.out, "ok\n") << outcome.status << outcome.err;
}

TEST_F(Faults, AnInterruptCleansUpAndBlamesNoCandidate) {
  const Outcome outcome = shell(start_tuning + R"sh(
    kill -INT $tuner; wait $tuner; echo $?; ls -A tmp
    sqlite3 t.db "SELECT count(*) FROM trials WHERE status NOT IN ('ok', 'abandoned')")sh");
  EXPECT_EQ(outcome.out, "1\n0\n");
  EXPECT_THAT(outcome.err, HasSubstr("interrupted"));
}

}  // namespace
}  // namespace tilesmith
