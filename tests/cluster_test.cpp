// Shards, on their own and under Debian's Slurm.
#include "tests/support.h"
#include "tuner/cluster/shard.h"

namespace tilesmith {
namespace {

using testing::AllOf;

TEST(Shards, TakeEachProblemOnceWhetherTheyCountFromZeroOrOne) {
  Workload workload;
  for (int m = 1; m <= 23; ++m) workload.push_back({parse_problem(fmt::format("gemm m={} n=9 k=9", m))});
  for (const int count : {1, 4, 30}) {
    for (const int first : {0, 1}) {
      std::multiset<Key> keys;
      for (int i = first; i < first + count; ++i) {
        const Workload own = shard_of(workload, parse_shard(fmt::format("{}/{}", i, count)));
        EXPECT_NEAR(own.size(), 23.0 / count, 1);
        for (const WorkloadEntry& entry : own) keys.insert(entry.problem.key);
      }
      for (const WorkloadEntry& entry : workload) EXPECT_EQ(keys.count(entry.problem.key), 1);
    }
  }
  EXPECT_THAT(error_of([] { parse_shard("5/4"); }), HasSubstr("--shard's I"));
  EXPECT_THAT(error_of([] { parse_shard("4"); }), HasSubstr("must be I/N"));
}

class Cluster : public InFolder {
 protected:
  Cluster() {
    write_file(path("w.txt"), "gemm m=9 n=9 k=9\ngemm m=12 n=9 k=9\ngemm m=15 n=9 k=9\ngemm m=18 n=9 k=9\n");
  }

  std::string on_slurm(const std::string& script) const {  // NOLINT(modernize-use-nodiscard)
    write_file(path("test.sh"),
               R"sh(await() { timeout 100 bash -c "until $1; do sleep 0.05; done"; })sh" + script);
    return succeeds("'" SOURCE_DIR "/tests/cluster/one_node' test.sh");
  }
};

TEST_F(Cluster, AnotherSchedulersShardsMerge) {
  EXPECT_EQ(succeeds(R"sh(
    for i in 1 2; do tilesmith tune w.txt --shard $i/2 --db $i.db --checkpoint $i.txt --threads 1 --budget 3 >&2; done
    cp 1.db before.db; tilesmith tune w.txt --shard 1/2 --db 1.db --checkpoint 1.txt >&2; cmp 1.db before.db
    tilesmith merge 1.db 2.db; sqlite3 tilesmith.db 'SELECT count(*) FROM winners')sh"),
            "4\n");
  refuses("tilesmith tune w.txt --checkpoint w.txt", "is not a checkpoint");
}

TEST_F(Cluster, ACancelledShardKeepsItsTrialsAndARerunFinishesTheRest) {
  const std::string out = on_slurm(R"sh(
    mkdir "it's %j \$HOME"; db="it's %j \$HOME/t.db"
    tune() { tilesmith tune w.txt --slurm 2 --threads 1 --budget 5 --db "$db" "$@"; }
    tune >first.out 2>first.err & tuner=$!
    await 'grep -q "shard 0: .2/2" first.err'
    squeue -h -r -o '%T %h' | sort
    tune 2>&1 || echo "second: $?"
    trials=$(sqlite3 -cmd '.timeout 9000' "$db".slurm/*/0.db 'SELECT count(*) FROM trials')
    scancel --signal=KILL --full "$(squeue -h -t running -o %i)"
    wait $tuner || echo "first: $?"
    tail -n 1 first.err
    sqlite3 "$db" "SELECT 'kept', count(*) >= $trials FROM trials WHERE problem IN ('gemm m=18 n=9 k=9', 'gemm m=9 n=9 k=9')"
    tune -o lib 2>&1 | grep -E 'Submitted|Tuning|Wrote'
    sqlite3 "$db" "SELECT 'winners', count(*) FROM winners"; ls it*)sh");
  EXPECT_THAT(out, testing::StartsWith("PENDING NO\nRUNNING NO\n"));
  EXPECT_THAT(out, AllOf(HasSubstr("still running"), HasSubstr("second: 2\nfirst: 1\n"),
                         HasSubstr("shard(s) 0 did not finish"), HasSubstr("kept|1\nSubmitted 1 of 2"),
                         HasSubstr("shard 0: Tuning 1 problem(s)"), HasSubstr("Wrote a library")));
  EXPECT_THAT(out, testing::EndsWith("winners|4\nt.db\n"));
}

// One node cannot show these, so scripts stand for Slurm's commands.
TEST_F(Cluster, AJobIsFollowedOnItsOwnClusterThroughAnyState) {
  const std::string calls = succeeds(R"sh(
    mkdir bin; PATH=$PWD/bin:$PATH
    stand_in() { printf '#!/bin/bash\necho %s "$@" >>calls\n%s\n' "$1" "$2" >bin/$1; chmod +x bin/$1; }
    stand_in sbatch 'echo "7;far"'
    stand_in scancel 'touch cancelled'
    stand_in squeue '[[ $* == *--clusters=far* ]] || exit 0
      echo CLUSTER: far; [[ -e cancelled ]] && echo task CANCELLED None || echo task REQUEUE_HOLD None'
    tilesmith tune w.txt --slurm 2 --sbatch=--clusters=near,far 2>progress & tuner=$!
    timeout 100 sh -c 'until grep -q "1 requeue_hold" progress; do sleep 0.05; done'; kill -INT $tuner; wait
    tilesmith tune w.txt --slurm 2 --sbatch=--mem-per-cpu=1G || true
    grep -v ^squeue calls)sh");
  EXPECT_THAT(calls, testing::MatchesRegex("sbatch [^\n]* --mem=0 [^\n]*\nscancel [^\n]* "
                                           "--clusters=far\nsbatch [^\n]*--time=[0-9]* --mem-per-cpu=1G .*"));
}

TEST_F(Cluster, AShardsWinnerDisplacesOneThatItsLimitsRuleOut) {
  EXPECT_EQ(on_slurm(R"sh(
    tune() { tilesmith tune 'conv c=64 h=16 w=16 filters=64 size=3' --threads 1 --budget 0.5 "$@" >&2; }
    tune --algorithm winograd; tune --algorithm direct --max-weight-growth 1.5 --slurm 3
    sqlite3 tilesmith.db 'SELECT algorithm FROM winner_results')sh"),
            "direct\n");
}

TEST_F(Cluster, ARerunFollowsShardsThatOutlivedItAndAnInterruptCancelsThem) {
  EXPECT_THAT(on_slurm(R"sh(
    tilesmith tune w.txt --slurm 2 --sbatch=--partition=absent 2>&1 || echo "refused: $?"; rm -r *.slurm
    tilesmith tune w.txt --slurm 2 --budget 600 --exhaustive 2>first.err & tuner=$!
    await 'grep -q "shard 0: .1/2" first.err'; kill -9 $tuner
    tilesmith tune w.txt --slurm 2 --budget 600 --exhaustive 2>second.err & tuner=$!
    await 'grep -q Following second.err'
    await '(($(sqlite3 -cmd ".timeout 9000" *.slurm/*/0.db "SELECT count(*) FROM trials") > 0))'
    kill -INT $tuner; wait $tuner || echo "interrupted: $?"
    squeue -h; sqlite3 tilesmith.db 'SELECT count(*) > 0 FROM trials')sh"),
              AllOf(HasSubstr("nvalid partition"), testing::EndsWith("refused: 1\ninterrupted: 1\n1\n")));
}

}  // namespace
}  // namespace tilesmith
