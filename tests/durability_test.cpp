// The database outlives its tuners, its disk and its release.
#include "tests/support.h"

namespace tilesmith {
namespace {

using Durability = InFolder;

// `sound` fails unless the file is whole, and still has every trial that `remember` has seen in it.
const std::string checks = R"sh(
  sql() { sqlite3 -cmd '.timeout 60000' "${db:-tilesmith.db}" "$1"; }
  remember() { sql 'SELECT id FROM trials' >>seen 2>/dev/null || true; }
  sound() {
    [[ $(sql 'PRAGMA integrity_check; PRAGMA foreign_key_check') == ok ]]
    [[ -z $(comm -23 <(sort -u seen) <(sql 'SELECT id FROM trials' | sort)) ]]
    [[ $(sql 'SELECT count(*) FROM winners') == $(sql 'SELECT count(*) FROM winner_results') ]]
  }
)sh";

TEST_F(Durability, KillsAtRandomMomentsLoseNoFinishedTrial) {
  succeeds(checks + fmt::format(R"sh(
    export TMPDIR=$PWD; RANDOM=1
    tilesmith tune 'gemm m=5 n=5 k=5' --threads 1 --budget 0.1 >&2
    for ((round = 0; round < {}; ++round)); do
      tilesmith tune "gemm m=$((round + 6)) n=5 k=5" --threads 1 --budget 1 >&2 & tuner=$!
      sleep 0.$((RANDOM % 10)); remember
      # Every other time, it waits for a transaction to be under way.
      while ((round % 2)) && [[ ! -e tilesmith.db-journal && -e /proc/$tuner/fd/0 ]]; do :; done
      kill -9 $tuner || true; wait
      tilesmith query | grep -q 'm=5 n=5'; sound
    done)sh",
                                samples(8)));
}

TEST_F(Durability, AFullDiskIsNamedAndLosesNothing) {
  write_file(path("test.sh"), checks + R"sh(
    mkdir disk; mount -t tmpfs -o size=1m tmpfs disk; db=disk/t.db
    tune() { tilesmith tune 'gemm m=5 n=5 k=5' --threads 1 --db $db --budget "$@" >/dev/null; }
    tune 0.1; remember
    for spare in 0 12 28; do
      rm -f disk/filler; cat /dev/zero >disk/filler 2>/dev/null || true; truncate -s -${spare}K disk/filler
      if tune 100 --exhaustive 2>log; then exit 1; fi
      tail -n 1 log | grep -c 'disk is full'; sound; remember
    done
    if TMPDIR=disk db=other.db tune 1 2>log; then exit 1; fi
    rm disk/filler; tune 0.1; sound
    db=other.db sql "SELECT count(*) FROM trials WHERE status NOT IN ('ok', 'abandoned')")sh");
  EXPECT_EQ(succeeds("unshare --map-root-user --mount bash -e test.sh"), "1\n1\n1\n0\n");
}

// A limit on a file's size makes each step's writes fail in turn.
TEST_F(Durability, AWriteThatFailsAtAnyStepLeavesTheOldFilesWhole) {
  EXPECT_EQ(succeeds("tuned='" BINARY_DIR "/tests/tuned.txt'"
                     R"sh(
    problem='gemm m=300 n=300 k=300'; mkdir kept tmp; export TMPDIR=$PWD/tmp
    tilesmith build 'trtri n=2' --generic workload -o kept/library; echo mine >kept/winners.txt; cp -r kept before
    limited() { (trap '' XFSZ; ulimit -f $1; "${@:2}" 2>&1 && echo done) | cat; }
    limited 1 tilesmith export --schedules "$tuned" -o kept/winners.txt | grep -c 'cannot write'
    for ((kib = 0; ; kib = 3 * kib + 1)); do
      diff -r before kept; ls -A tmp
      said=$(limited $kib tilesmith build "$problem" --schedules "$tuned" --generic none -o kept/library)
      [[ $said != *done ]] || break
      [[ $said == *'cannot '* || $said == *failed* ]]
    done
    ((kib > 100)); tilesmith bench "$problem" --library kept/library | grep -c tuned)sh"),
            "1\n1\n");
}

TEST_F(Durability, EightTunersShareANewFile) {
  EXPECT_EQ(succeeds(checks + R"sh(
    for m in 1 2 3 4 5 6 7 8; do tilesmith tune "gemm m=$m n=3 k=3" --threads 1 --budget 0.1 >/dev/null 2>log.$m & done
    for tuner in $(jobs -p); do wait $tuner; done; remember; sound
    [[ $(awk '$2 == "trials," && $4 ~ /failed/ { n += $1 } END { print n }' log.*) == $(sql 'SELECT count(*) FROM steps') ]]
    sql 'SELECT count(*) FROM winners')sh"),
            "8\n");
}

TEST_F(Durability, TheFirstFormatIsReadUntouchedAndMigratesWhole) {
  const std::string out = succeeds(R"sh(
    sqlite3 old.db <')sh" SOURCE_DIR R"sh(/tests/database/version1.sql'; cp old.db tilesmith.db
    rows() { for table in targets problems runs trials measurements winners; do sqlite3 $1 "SELECT * FROM $table"; done | sort; }
    tilesmith query; tilesmith explain 'gemm m=9 n=9 k=9' >/dev/null; tilesmith merge tilesmith.db --db merged.db
    cmp old.db tilesmith.db; cmp <(rows old.db) <(rows merged.db)
    tilesmith tune 'gemm m=2 n=2 k=2' --threads 1 --budget 0.1 >&2
    comm -23 <(rows old.db) <(rows tilesmith.db)
    sqlite3 tilesmith.db 'PRAGMA user_version; SELECT count(*) FROM winner_results')sh");
  EXPECT_THAT(out, testing::MatchesRegex(
                       "Winners on A CPU, avx2, 1 thread\nproblem[^\n]*\ngemm m=9 n=9 k=9[^\n]*\n2\n2\n"));
}

}  // namespace
}  // namespace tilesmith
