// Winners as text, and the checks that old winners and built libraries get.
#include "tuner/database/schedule_file.h"

#include "tests/support.h"
#include "tuner/search/precedents.h"

namespace tilesmith {
namespace {

using testing::AllOf;
using testing::Not;

const std::string layer = "conv c=16 h=12 w=12 filters=8 size=3";

class Schedules : public InFolder {
 protected:
  // The generic kernel is another algorithm's, so a tuned kernel wins.
  void tune_and_export() const {
    succeeds("tilesmith tune '" + layer +
             "' --algorithm direct --threads 1 --budget 0.5; tilesmith export -o s.txt");
  }

  static Winner made_up(const std::string& text, const Target& target, size_t seed = 0) {
    const Problem problem = parse_problem(text);
    const Space space = spaces_for(problem, {.isa = target.isa}, {"packed"}).at(0);
    return {problem, target, trial_of(problem, space.seeds().at(seed).schedule, target)};
  }
};

TEST_F(Schedules, ReadBackWhateverAProcessorIsCalled) {
  const std::vector winners{
      made_up("gemm m=1..9 n=9 k=9 alpha=-2", {"a \"b\" -> #c, 100%\n\xff", Isa::avx2, 3}),
      made_up("gemm m=9 n=9 k=9", {"z", Isa::neon, 1})};
  const std::string text = to_schedule_file({winners[1], winners[0], winners[1]});
  write_file(path("s.txt"), text);
  const std::vector<Winner> read = read_schedule_file(path("s.txt"));
  ASSERT_EQ(read.size(), 2);
  EXPECT_EQ(read[0].target, winners[0].target);
  EXPECT_FALSE(is_stale(read[0]));
  EXPECT_EQ(to_schedule_file(read), text);
}

TEST_F(Schedules, TheFirstFormatStillOpens) {
  const std::vector<Winner> winners = read_schedule_file(SOURCE_DIR "/tests/database/schedules-version1.txt");
  ASSERT_EQ(winners.size(), 2);
  EXPECT_EQ(to_text(winners[0].problem), layer);
  EXPECT_EQ(winners[0].target, (Target{"A CPU", Isa::avx2, 1}));
  EXPECT_EQ(winners[0].trial.schedule.word, "direct");
  EXPECT_TRUE(winners[1].trial.is_generic);
  // They are stale and another machine's.
  succeeds("cp '" SOURCE_DIR
           "/tests/database/schedules-version1.txt' s.txt; tilesmith export --schedules s.txt | cmp - s.txt");
}

TEST_F(Schedules, ErrorsNameTheLine) {
  for (const auto& [line, cause] : std::map<std::string, std::string>{
           {"<<<<<<< HEAD", "s.txt:2: expected PROBLEM -> SCHEDULE"},
           {"schedules version=2", "use a newer release"},
           {"gemm m=1 n=1 k=1 -> packed -> on processor=x isa=avx2", "needs a value for threads"},
           {"gemm m=1 n=1 k=1 -> packed -> on processor=x isa=cuda threads=1", "cannot run the problem"}}) {
    write_file(path("s.txt"), "schedules version=1\n" + line + '\n');
    refuses("tilesmith build --schedules s.txt -o out", cause);
  }
}

TEST_F(Schedules, BuildTheSameLibraryWithNoDatabaseAndMergeIntoOne) {
  tune_and_export();
  EXPECT_THAT(succeeds(R"sh(
    tilesmith build --generic none -o a; rm tilesmith.db
    tilesmith build --schedules s.txt --generic none -o b 2>&1; cmp a/lib/libtilesmith.so b/lib/libtilesmith.so
    cat s.txt s.txt >twice.txt; tilesmith export --schedules twice.txt | cmp - s.txt
    test ! -e tilesmith.db)sh"),
              AllOf(HasSubstr("1 tuned"), Not(HasSubstr("again"))));
  EXPECT_THAT(succeeds("tilesmith merge s.txt; tilesmith query --trials '" + layer + "'"),
              testing::ContainsRegex("\nok .* direct "));
  refuses("tilesmith export -o tilesmith.db", "is not a schedule file");
}

TEST_F(Schedules, AnOldWinnerIsVerifiedAndTimedAgainEvenIfItsKnobsHaveChanged) {
  tune_and_export();
  const auto is_renewed =
      AllOf(HasSubstr("Verifying and timing '" + layer + "' again"), Not(HasSubstr("failed")));
  EXPECT_THAT(succeeds(R"sh(
    sed 's/direct tile=/direct gone=1 tile=/' s.txt >edited.txt
    tilesmith export --schedules edited.txt -o new.txt 2>&1)sh"),
              AllOf(is_renewed, HasSubstr("takes its place")));
  EXPECT_THAT(succeeds("sed s/direct/drect/ s.txt >typo.txt; tilesmith export --schedules typo.txt 2>&1"),
              HasSubstr("no algorithm \"drect\""));
  const Winner winner = read_schedule_file(path("new.txt")).at(0);
  EXPECT_FALSE(is_stale(winner));

  succeeds(R"(sqlite3 tilesmith.db "UPDATE trials SET algorithm_version = 1, id = 'old' || id;
              UPDATE measurements SET trial = 'old' || trial; UPDATE winners SET trial = 'old' || trial; DELETE FROM steps")");
  EXPECT_THAT(succeeds("tilesmith build --generic workload -o out 2>&1"), is_renewed);
  succeeds("tilesmith tune '" + layer + "' --threads 1 --budget 0.5");
  EXPECT_EQ(succeeds("sqlite3 tilesmith.db \"SELECT count(DISTINCT algorithm_version) FROM trials JOIN "
                     "measurements ON trial = id "
                     "WHERE stage = 'final' AND schedule = '$(sed -n 's/.* -> \\(.*\\) -> .*/\\1/p' s.txt)'\""),
            "2\n");
}

TEST_F(Schedules, AnotherReleasesWinnerIsStaleOnlyIfItsCodeDiffers) {
  tune_and_export();
  succeeds(R"(sqlite3 tilesmith.db "UPDATE trials SET algorithm_version = 1")");
  EXPECT_THAT(succeeds("tilesmith query; tilesmith build --generic none -o out 2>&1"),
              AllOf(HasSubstr("1 tuned"), Not(HasSubstr("stale")), Not(HasSubstr("again"))));

  Winner winner = made_up("gemm m=9 n=9 k=9", {"A CPU", Isa::avx2, 1});
  winner.trial.generators_version = 1;
  EXPECT_FALSE(is_stale(winner));
  winner.trial.code_hash = made_up("gemm m=9 n=9 k=9", winner.target, 1).trial.code_hash;
  EXPECT_TRUE(is_stale(winner));
}

TEST_F(Schedules, RivalsForOnePlaceAreRaced) {
  const Target here{host_cpu(), host_isa(), 1};
  write_file(path("a.txt"), to_schedule_file({made_up("gemm m=30 n=30 k=30", here, 0)}));
  write_file(path("b.txt"), to_schedule_file({made_up("gemm m=30 n=30 k=30", here, 1)}));
  EXPECT_THAT(succeeds("tilesmith export --schedules a.txt --schedules b.txt -o a.txt 2>&1"),
              HasSubstr("Verifying and timing"));
  EXPECT_EQ(read_schedule_file(path("a.txt")).size(), 1);
}

TEST(ShippedWinners, AreSchedulesOfTodayAndGiveALayerItsOwnScheduleFirst) {
  const std::vector<Winner> winners = shipped_winners(built());
  ASSERT_FALSE(winners.empty());
  for (const Winner& winner : winners) {
    const Schedule& schedule = winner.trial.schedule;
    const std::vector<Space> spaces = spaces_for(
        winner.problem, {.isa = winner.target.isa, .threads = winner.target.threads}, {schedule.word});
    EXPECT_TRUE(spaces.at(0).estimate(schedule)) << to_text(winner.problem) << " by " << to_text(schedule);
    EXPECT_EQ(precedents_for(winner.problem, winner.target, winners).at(0).distance, 0);
  }
}

TEST_F(Schedules, VerifyFailsALibraryThatIsSlowWrongOrIncomplete) {
  tune_and_export();
  const auto fails = [&](const std::string& script, const std::string& verdict) {
    const Outcome outcome = shell(script);
    EXPECT_EQ(outcome.status, 1) << outcome.err;
    EXPECT_THAT(outcome.out, HasSubstr(verdict));
  };
  EXPECT_THAT(succeeds("tilesmith build --generic workload -o out; tilesmith verify out --tolerance 100"),
              testing::ContainsRegex("\nok +" + layer));
  fails("tilesmith verify out 'trtri n=3' --tolerance 100", "UNSERVED");
  fails(
      R"(cp -r out fast; sed -i 's/"speedup": [^,]*/"speedup": 1000/' fast/share/tilesmith/contents.json; tilesmith verify fast)",
      "SLOW");
  write_file(path("lazy.c"), "int ts_plan_run(void) { return 0; }");
  fails(
      R"sh(mv out/lib/libtilesmith.so real.so; sed -i 's/libtilesmith.so/libtilesmitH.so/' real.so; mv real.so libtilesmitH.so
    cc -shared lazy.c -Wl,--no-as-needed,-rpath,$PWD libtilesmitH.so -o out/lib/libtilesmith.so; tilesmith verify out)sh",
      "WRONG");
  refuses("tilesmith verify absent", "holds no library");
}

}  // namespace
}  // namespace tilesmith
