// Kits, merging, and libraries on other processors.
#include "tests/support.h"

namespace tilesmith {
namespace {

const std::string layer = "'conv c=64 h=56 w=56 filters=64 size=3 pad=1'";
const std::string emulator = "qemu-aarch64 -L /usr/aarch64-linux-gnu ";
const std::string link_app =
    " '" SOURCE_DIR "/examples/app/main.c' -Ilib/include lib/lib/libtilesmith.a -lstdc++ -lm -o app\n";

class Kit : public InFolder {
 protected:
  [[nodiscard]] std::string sql(const std::string& query, const std::string& file = "tilesmith.db") const {
    return succeeds(fmt::format("sqlite3 {} \"{}\"", file, query));
  }
  void run_small_kit(const std::string& name) const {
    succeeds(fmt::format(
        "tilesmith kit 'gemm m=9 n=20 k=8' --isa baseline --threads 1 --candidates 3 -o {0}; {0}/run", name));
  }
};

TEST_F(Kit, MakesTheWholeRoundTrip) {
  succeeds("tilesmith kit " + layer + R"sh( --isa baseline --threads 1 --algorithm direct --candidates 2 -o here
    mv here 'far away'; env -i 'far away/run' -o far.jsonl
    tilesmith merge far.jsonl; tilesmith build -o lib; cc)sh" +
           link_app);
  EXPECT_EQ(sql("SELECT count(*), sum(status = 'ok') FROM trials"), "3|3\n");
  const std::string winner = sql("SELECT schedule FROM winners JOIN trials ON id = trial");
  EXPECT_THAT(succeeds("./app"), HasSubstr("baseline " + winner));
  EXPECT_EQ(
      succeeds("objdump -p far*/run far*/tilesmith-measure | awk '/NEEDED/ && $2 !~ /^(ld-|lib[cm].so)/'"), "");
}

TEST_F(Kit, AFurtherKitTriesNewSchedulesAndFacesTheWinner) {
  run_small_kit("first");
  succeeds("tilesmith merge first");
  const std::string winner = sql("SELECT trim(trial) FROM winners").substr(0, 24);
  run_small_kit("second");
  succeeds("tilesmith merge second");
  EXPECT_EQ(sql("SELECT count(*), count(DISTINCT trial) FROM measurements WHERE stage = 'search'"), "6|6\n");
  EXPECT_EQ(sql("SELECT count(*) FROM measurements WHERE stage = 'final' AND trial = '" + winner + "'"), "2\n");
  EXPECT_EQ(sql("SELECT run FROM winners"), sql("SELECT id FROM runs ORDER BY started DESC LIMIT 1"));

  const std::string whole = sql(".dump");
  succeeds(
      "cp tilesmith.db copy.db; tilesmith merge first second first copy.db tilesmith.db; tilesmith merge "
      "copy.db --db new.db");
  EXPECT_EQ(sql(".dump"), whole);
  EXPECT_EQ(sql(".dump", "new.db"), whole);
}

TEST_F(Kit, MergingKeepsTargetsApartAndReplacesAWinnerOnlyHeadToHead) {
  run_small_kit("kit");
  succeeds(R"sh(
    sed 's/"processor":"[^"]*"/"processor":"Bob'\''s); DROP TABLE trials"/' kit/results.jsonl >other.jsonl
    tilesmith merge kit other.jsonl)sh");
  EXPECT_EQ(sql("SELECT count(*) FROM trials GROUP BY target"), "4\n4\n");
  EXPECT_EQ(sql("SELECT count(*) FROM winners"), "2\n");
  refuses("tilesmith kit 'gemm m=9 n=20 k=8' --isa baseline -o next",
          "Bob's); DROP TABLE trials, baseline, 1 thread");

  // Another run among other schedules has not met the winner.
  const std::string winners = sql("SELECT * FROM winners");
  succeeds(R"sh(
    sed 's/"id":"./"id":"x/; s/split=longer/split=rows/g' kit/results.jsonl >strangers.jsonl
    tilesmith merge strangers.jsonl)sh");
  EXPECT_EQ(sql("SELECT * FROM winners"), winners);
  EXPECT_EQ(sql("SELECT count(*) FROM trials"), "12\n");
}

TEST_F(Kit, ResultsReadAsPeopleCopyThemAndBadOnesChangeNothing) {
  run_small_kit("kit");
  succeeds(R"sh(
    tilesmith merge kit
    { printf '\xef\xbb\xbf'; sed 's/$/\r/' kit/results.jsonl; echo; } >windows.jsonl; tilesmith merge windows.jsonl --db windows.db
    sed 's/"cache":"warm",//g' kit/results.jsonl >bare.jsonl; tilesmith merge bare.jsonl --db bare.db
    head -c -9 kit/results.jsonl >cut.jsonl; tilesmith merge cut.jsonl --db cut.db
    sed '2s/status/state/' kit/results.jsonl >damaged.jsonl; sed 's/"tilesmith_results":1/"tilesmith_results":9/' kit/results.jsonl >newer.jsonl
    : >empty.jsonl; cp cut.jsonl again.jsonl; kit/run -o again.jsonl; tilesmith merge again.jsonl --db again.db)sh");
  EXPECT_EQ(sql("SELECT count(*), (SELECT count(*) FROM winners) FROM runs", "again.db"), "2|1\n");
  refuses("kit/run -o kit/kit.json", "something other than a kit's results");
  EXPECT_EQ(sql(".dump", "windows.db"), sql(".dump"));
  EXPECT_EQ(sql(".dump", "bare.db"), sql(".dump"));
  EXPECT_EQ(sql("SELECT count(*) FROM trials", "cut.db"), "3\n");
  refuses("tilesmith merge kit damaged.jsonl --db new.db", "damaged.jsonl:2:");
  refuses("tilesmith merge newer.jsonl --db new.db", "version 9");
  refuses("tilesmith merge empty.jsonl --db new.db", "holds no results");
  refuses("tilesmith merge kit/kit.json --db new.db", "not what a Tilesmith kit wrote");
  refuses("tilesmith merge absent --db new.db", "No such file");
  EXPECT_FALSE(fs::exists(path("new.db")));
  refuses("truncate -s -9 kit/kernels/*; kit/run", "the kit is not whole");
}

TEST_F(Kit, AnAarch64KitAndLibraryRunUnderEmulation) {
  succeeds(R"sh(
    tilesmith kit 'gemm m=2 n=1 k=3' 'conv c=5 h=9 w=9 filters=7 size=3' --isa neon --threads 2 --candidates 3 -o kit
    cp ')sh" BINARY_DIR R"sh(/tests/emulated-measure' kit/tilesmith-measure
    )sh" + emulator +
           R"sh(kit/run; tilesmith merge kit
    tilesmith build 'gemm m=2 n=1 k=3' 'conv c=5 h=9 w=9 filters=7 size=3' )sh" +
           layer + R"sh( --arch aarch64 --generic workload -o lib
    aarch64-linux-gnu-gcc)sh" +
           link_app);
  EXPECT_EQ(sql("SELECT DISTINCT status, isa FROM trials JOIN targets ON name = target"), "ok|neon\n");
  EXPECT_EQ(sql("SELECT count(*) FROM winners"), "2\n");
  EXPECT_THAT(succeeds(emulator + "./app"),
              testing::AllOf(HasSubstr("conv: 3.000, by generic neon"), HasSubstr("gemm: 321 654")));
}

TEST_F(Kit, AnAvx512LibraryFallsBackOnOlderCpus) {
  // This CPU may lack AVX-512, so a baseline kit's results are relabelled.
  succeeds("tilesmith kit " + layer + R"sh( --isa baseline --algorithm direct --candidates 1 -o kit; kit/run
    sed 's/"isa":"baseline"/"isa":"avx512"/; s/lanes=4/lanes=16/g; s/"winner":0/"winner":1/' kit/results.jsonl >wide.jsonl
    tilesmith merge wide.jsonl; tilesmith build -o lib; grep -q 'tuned avx512 direct' lib/lib/libtilesmith.a
    cc)sh" +
           link_app);
  EXPECT_THAT(succeeds("qemu-x86_64 -cpu Haswell ./app"), HasSubstr("conv: 3.000, by generic avx2"));
  EXPECT_THAT(succeeds("qemu-x86_64 -cpu qemu64 ./app"), HasSubstr("conv: 3.000, by generic baseline"));
  succeeds("tilesmith kit 'gemm m=1 n=1 k=1' --isa avx512 --candidates 1 -o wide");
  refuses("qemu-x86_64 -cpu Haswell wide/run", "this kit is for avx512");
}

class GpuKit : public Kit {
 protected:
  // Tunes on the stand-ins with `fastest` made fastest, and gives the winner.
  [[nodiscard]] std::string winner_where(const std::string& fastest) const {
    succeeds(fmt::format("CUDA_DOUBLE_FASTEST={0} kit/run -o {0}.jsonl; tilesmith merge {0}.jsonl --db {0}.db",
                         fastest));
    EXPECT_EQ(sql("SELECT DISTINCT status, target FROM trials", fastest + ".db"), "ok|Stand-in GPU, cuda\n");
    return sql("SELECT generic, schedule FROM winners JOIN trials ON id = trial", fastest + ".db");
  }

  std::string tilesmith = "'" + (built_for_opencl().prefix / "bin/tilesmith").string() + "' ";
};

TEST_F(GpuKit, AGeneratedKernelWinsOnlyWhereItBeatsCublas) {
  succeeds(tilesmith + "kit 'gemm m=9 n=7 k=5 batch=3' --isa cuda --candidates 10 -o kit");
  EXPECT_EQ(winner_where("nothing"), "1|cublas choice=0\n");
  EXPECT_EQ(winner_where("cublas"), "1|cublas choice=0\n");
  EXPECT_EQ(winner_where("lt0"), "0|cublas choice=1\n");
  EXPECT_THAT(winner_where("kernel"), testing::StartsWith("0|ti"));
  succeeds(tilesmith +
           "build --db kernel.db --generic workload -o lib; grep -q 'tuned cuda ti' lib/lib/libtilesmith.so");
}

TEST_F(GpuKit, TuneServesBothDevicesInOneRun) {
  const std::string table =
      succeeds("CUDA_DOUBLE_FASTEST=lt0 " + tilesmith +
               "tune 'gemm m=9 n=7 k=5' 'gemm m=9 n=7 k=5 device=cuda' --budget 6 --generic workload -o lib");
  EXPECT_THAT(table, HasSubstr("Winners on Stand-in GPU, cuda"));
  EXPECT_EQ(sql("SELECT problem FROM winners ORDER BY 1"), "gemm m=9 n=7 k=5\ngemm m=9 n=7 k=5 device=cuda\n");
  refuses("CUDA_DOUBLE_FAIL=cuInit=100 tilesmith tune 'gemm m=9 n=7 k=5' --isa cuda --db none.db",
          "device=cuda is not available");
  EXPECT_FALSE(fs::exists(path("none.db")));
}

TEST_F(GpuKit, ACublasFailureIsARecordedTrial) {
  succeeds(tilesmith + R"sh(kit 'gemm m=9 n=7 k=5' --isa cuda --algorithm cublas --candidates 2 -o kit
    CUDA_DOUBLE_FAIL=cublasLtMatmul=13 kit/run; tilesmith merge kit
    CUDA_DOUBLE_FAIL=cublasLtMatmul=3 kit/run -o full.jsonl; grep -q out_of_memory full.jsonl
    CUDA_DOUBLE_FAIL=cublasLtMatmulAlgoGetHeuristic=15 kit/run -o unranked.jsonl; tilesmith merge unranked.jsonl --db unranked.db)sh");
  EXPECT_THAT(sql("SELECT status, message FROM trials WHERE schedule = 'cublas choice=1'"),
              HasSubstr("crashed|cublasLtMatmul failed with cuBLAS status 13"));
  EXPECT_EQ(sql("SELECT DISTINCT status FROM trials", "unranked.db"), "ok\n");
}

}  // namespace
}  // namespace tilesmith
