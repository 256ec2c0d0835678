// The program as users run it, from `tune` to a linked application.
#include <nlohmann/json.hpp>

#include "tests/support.h"

namespace tilesmith {
namespace {

class Cli : public InFolder {
 protected:
  void tune_briefly() const { succeeds("tilesmith tune 'gemm m=9 n=9 k=9' --threads 1 --budget 0.5"); }
};

TEST_F(Cli, TunesALayerAndLinksItIntoAProgram) {
  const std::string layer = "conv c=64 h=56 w=56 filters=64 size=3 pad=1";
  // The generic kernel is Winograd's, so naming another algorithm makes sure that a tuned kernel ships.
  EXPECT_THAT(succeeds("tilesmith tune '" + layer + "' --algorithm direct --budget 2 -o 'first place'"),
              HasSubstr(layer));
  const auto winners = nlohmann::json::parse(succeeds("tilesmith query --json"));
  ASSERT_EQ(winners.size(), 1);
  EXPECT_EQ(winners[0]["problem"], layer);
  EXPECT_EQ(winners[0]["algorithm"], "direct");
  EXPECT_NEAR(winners[0]["gflops"].get<double>() * winners[0]["seconds"].get<double>(), 0.231211008, 1e-9);
  EXPECT_LT(winners[0]["error"], 5e-5);

  const std::string expected = fmt::format("conv: 3.000, by tuned {} {}\ngemm: 321 654\n", to_text(host_isa()),
                                           winners[0]["schedule"].get<std::string>());
  const std::string app = SOURCE_DIR "/examples/app";
  EXPECT_EQ(succeeds(fmt::format(R"sh(
    mv 'first place' moved
    '{}' -S '{}' -B app -G Ninja -DCMAKE_MAKE_PROGRAM='{}' -DCMAKE_PREFIX_PATH=$PWD/moved >&2
    '{}' -C app >&2
    app/app; app/app_static
    export PKG_CONFIG_PATH=moved/lib/pkgconfig
    cc -std=c99 -pedantic -Werror '{}/main.c' $(pkg-config --cflags --libs tilesmith) -o plain
    LD_LIBRARY_PATH=moved/lib ./plain)sh",
                                 CMAKE_PROGRAM, app, NINJA_PROGRAM, NINJA_PROGRAM, app)),
            expected + expected + expected);
  if (host_isa() != Isa::baseline) {
    EXPECT_THAT(succeeds("TILESMITH_MAX_ISA=baseline app/app"), HasSubstr("by generic baseline"));
  }

  EXPECT_EQ(succeeds("nm -g --defined-only moved/lib/libtilesmith.a | awk 'NF == 3 && $3 !~ /^ts_/'"), "");
  EXPECT_EQ(succeeds("nm -D --defined-only moved/lib/libtilesmith.so | awk '$3 !~ /^ts_/'"), "");
  EXPECT_EQ(succeeds("objdump -p moved/lib/libtilesmith.so | awk '/NEEDED/ && $2 !~ "
                     "/^(ld-|lib(c|m|gcc_s|stdc..).so)/'"),
            "");

  const Outcome bare = shell("tilesmith build --generic none -o moved && LD_LIBRARY_PATH=moved/lib ./plain");
  EXPECT_THAT(bare.out, HasSubstr("by tuned"));
  EXPECT_THAT(bare.out, HasSubstr("no kernel for 'gemm m=2 n=1 k=3'"));
}

TEST_F(Cli, AProgramsLogsReplayItsCallsAndTuneThem) {
  write_file(path("app.c"), R"(#include <tilesmith.h>
    int main(void) {
      static float a[64 * 9], inverses[64 * 9];
      ts_context* context;
      ts_context_create(&context);
      ts_context_set_threads(context, 1);
      for (int i = 0; i < 2; ++i) ts_strtri_strided_batched(context, TS_UPPER, TS_UNIT, 3, a, 3, 9, inverses, 3, 9, 64);
      return inverses[0] != 1;
    })");
  const std::string problem = "trtri n=3 uplo=upper diag=unit batch=64";
  EXPECT_EQ(succeeds(R"sh(
    tilesmith build -o "it's \$HOME"; ln -s it* out
    cc app.c -Iout/include -Lout/lib -ltilesmith -Wl,-rpath,$PWD/out/lib -o app
    TILESMITH_LOG=profile=calls.txt ./app; tail -n 1 calls.txt
    tilesmith tune calls.txt --algorithm interleaved --threads 1 --budget 1 -o out >&2)sh"),
            problem + " count=2  # untuned\n");
  EXPECT_THAT(succeeds("TILESMITH_LOG=trace,bench=replay.sh ./app 2>&1"),
              HasSubstr("ts_strtri_strided_batched: " + problem + " on 1 thread -> tuned "));
  EXPECT_THAT(succeeds("rm -r out; TILESMITH_LOG=bench=replay.sh bash -e replay.sh; wc -l <replay.sh"),
              testing::AllOf(HasSubstr(problem), HasSubstr("interleaved"), testing::EndsWith("\n2\n")));

  const auto timings = nlohmann::json::parse(
      succeeds("tilesmith bench calls.txt 'conv c=9 h=9 w=9 filters=9 size=3 act=leaky:0.1' --json"));
  ASSERT_EQ(timings.size(), 2);
  EXPECT_THAT(timings[0]["kernel"], HasSubstr("tuned"));
  EXPECT_THAT(timings[1]["kernel"], HasSubstr("generic"));
  EXPECT_NEAR(timings[0]["gflops"].get<double>() * timings[0]["seconds"].get<double>() * 1e9, 64 * 11, 1e-6);
  refuses("tilesmith bench calls.txt --library absent", "there is no");
  refuses("tilesmith bench 'trtri n=3 lda=2'", "lda=2 is less than");
}

TEST_F(Cli, ASecondRunTriesOnlyNewSchedules) {
  tune_briefly();
  const int first = std::stoi(succeeds("sqlite3 tilesmith.db 'SELECT count(*) FROM trials'"));
  // A trial is rightly repeated if the machine has since become much faster, as a shared one may.
  succeeds("sqlite3 tilesmith.db 'UPDATE measurements SET seconds = seconds / 10'");
  tune_briefly();
  EXPECT_GT(std::stoi(succeeds("sqlite3 tilesmith.db 'SELECT count(*) FROM trials'")), first);
  EXPECT_EQ(
      succeeds(
          R"(sqlite3 tilesmith.db "SELECT count(*) - count(DISTINCT trial) FROM measurements WHERE stage = 'search'")"),
      "0\n");
}

TEST_F(Cli, EachCacheKeepsItsOwnTimes) {
  const std::string tune =
      "tilesmith tune 'conv c=8 h=4 w=4 filters=8 size=1' 'gemm m=3 n=3 k=3' --threads 1 --budget 2.5 >&2 "
      "--cache ";
  const std::string caches = "; tilesmith query --json | grep -o 'warm\\|cold' | xargs";
  EXPECT_EQ(succeeds(tune + "warm" + caches), "warm warm\n");
  EXPECT_EQ(succeeds(tune + "cold" + caches), "cold warm\n");
  EXPECT_NE(
      succeeds(
          R"sh(sqlite3 tilesmith.db "SELECT trial FROM measurements WHERE stage = 'search' GROUP BY trial HAVING count(DISTINCT cache) = 2")sh"),
      "");
  refuses(tune + "tepid", "must be warm or cold");
}

TEST_F(Cli, MaxWeightGrowthHoldsForTunedAndGenericKernels) {
  const std::string tune =
      "tilesmith tune 'conv c=64 h=16 w=16 filters=64 size=3 pad=1' --threads 1 --budget 2 ";
  EXPECT_THAT(succeeds(tune + "--algorithm winograd"), HasSubstr("winograd"));
  EXPECT_THAT(succeeds("tilesmith build --max-weight-growth 1 -o out 2>&1; grep -c winograd "
                       "out/lib/libtilesmith.so || true"),
              testing::AllOf(HasSubstr("pass --max-weight-growth"), testing::EndsWith("\n0\n")));
  EXPECT_THAT(succeeds(tune + "--algorithm direct --max-weight-growth 1"), HasSubstr("direct"));
  refuses(tune + "--max-weight-growth 0.5", "must be at least 1");
}

TEST_F(Cli, BadInputIsRefusedBeforeAnythingIsWritten) {
  write_file(path("w.txt"), "gemm m=1 n=1 k=1\ngemm m=0 n=1 k=1\n");
  refuses("tilesmith tune w.txt -o out", "w.txt:2: m must be");
  refuses("tilesmith tune 'gemm m=900000 n=900000 k=9' -o out", "too large for memory");
  refuses("tilesmith tune 'gemm m=1 n=1 k=1' -o w.txt/out", "cannot write in");
  refuses("tilesmith tune 'gemm m=1 n=1 k=1' -o /proc/out", "cannot write in /proc");
  refuses("tilesmith tune 'gemm m=1 n=1 k=1' --algorithm winograd", "they have dot, packed");
  refuses("tilesmith tune 'gemm m=1 n=1 k=1' --budget nan", "--budget must be");
  refuses("tilesmith tune 'gemm m=1 n=1 k=1' --isa mmx", "the instruction set must be");
  refuses("tilesmith tune 'gemm m=1 n=1 k=1' --threads 0", "--threads");
  refuses("tilesmith tune 'gemm m=1 n=1 k=1' --db absent/t.db", "its folder is missing");
  refuses("tilesmith query", "no such file");
  refuses("tilesmith build --db typo.db -o out", "no such file");
  refuses("tilesmith frobnicate", "frobnicate");
  EXPECT_EQ(succeeds("ls -A"), "w.txt\n");
}

TEST_F(Cli, ForeignAndDamagedFilesAreRefusedAndLeftWhole) {
  tune_briefly();
  const std::string sums = succeeds(R"sh(
    tilesmith build -o out; echo 'my notes' >text.db; printf x >byte.db; sqlite3 other.db 'CREATE TABLE mine (x)'
    head -c 9000 tilesmith.db >cut.db; cp tilesmith.db hollow.db
    page=$(sqlite3 hollow.db "SELECT rootpage - 1 FROM sqlite_master WHERE name = 'winners'")
    printf '\0\0' | dd of=hollow.db bs=1 seek=$((page * 4096 + 3)) conv=notrunc status=none
    cp tilesmith.db newer.db; sqlite3 newer.db 'PRAGMA user_version = 99'
    find . -type f | sort | xargs cksum)sh");
  for (const std::string command : {"tune 'gemm m=1 n=1 k=1' -o out", "build -o out", "query"}) {
    refuses("tilesmith " + command + " --db text.db", "not a Tilesmith database");
    refuses("tilesmith " + command + " --db byte.db", "not a Tilesmith database");
    refuses("tilesmith " + command + " --db other.db", "another program's");
    refuses("tilesmith " + command + " --db cut.db", "damaged");
    refuses("tilesmith " + command + " --db hollow.db", "damaged");
    refuses("tilesmith " + command + " --db newer.db", "version 99");
  }
  EXPECT_EQ(succeeds("find . -type f | sort | xargs cksum"), sums);
}

TEST_F(Cli, ForeignAndStaleWinnersAreLeftOutWithTheReason) {
  tune_briefly();
  EXPECT_THAT(
      succeeds(R"(sqlite3 tilesmith.db "UPDATE targets SET processor = 'Other'"; tilesmith build -o out 2>&1)"),
      testing::AllOf(HasSubstr("pass --cpu \"Other\""), HasSubstr("0 tuned")));
  EXPECT_THAT(
      succeeds(
          R"(sqlite3 tilesmith.db "UPDATE trials SET algorithm_version = 0, schedule = schedule || ' edited=1'"; tilesmith build --cpu Other -o out 2>&1)"),
      testing::AllOf(HasSubstr("has changed since it won"), HasSubstr("0 tuned")));
}

TEST_F(Cli, QueryMatchesByKeyAndNeedsNoWriteAccess) {
  tune_briefly();
  EXPECT_THAT(succeeds("tilesmith query 'GEMM k=9 n=9 m=9 alpha=2'"), HasSubstr("gemm m=9 n=9 k=9"));
  EXPECT_EQ(succeeds("tilesmith query 'gemm m=9 n=9 k=9 lda=10' --json"), "[]\n");
  // Root ignores permissions unless it gives up that capability.
  EXPECT_THAT(succeeds(R"sh(
    chmod a-w . tilesmith.db; trap 'chmod u+w .' EXIT
    ((EUID != 0)) || limited='setpriv --bounding-set=-dac_override'
    if $limited touch probe; then exit 1; fi
    $limited tilesmith query)sh"),
              HasSubstr("gemm m=9 n=9 k=9"));
}

}  // namespace
}  // namespace tilesmith
