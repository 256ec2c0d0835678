#include <sys/wait.h>

#include <thread>

#include "tests/api/context.h"
#include "tuner/system/files.h"

namespace tilesmith {
namespace {

using testing::ElementsAre;
using testing::StartsWith;

ts_status multiply(const Context& context, int m, float alpha = 1, float beta = 0) {
  std::array<float, 16> in{};
  std::array<float, 16> out{};
  return ts_sgemm(context.get(), TS_COL_MAJOR, TS_NO_TRANS, TS_TRANS, m, 2, 3, alpha, in.data(), 4, in.data(),
                  2, beta, out.data(), 4);
}

class Logging : public testing::Test {
 protected:
  [[nodiscard]] Context logging(const char* layer) const {
    Context context(1);
    EXPECT_EQ(ts_context_set_log(context.get(), fmt::format("{}={}", layer, file.string()).c_str()), TS_OK);
    return context;
  }
  [[nodiscard]] std::vector<std::string> lines() const {
    std::istringstream text(read_file(file));
    std::vector<std::string> all;
    for (std::string line; std::getline(text, line);) all.push_back(line);
    return all;
  }

  TemporaryFolder folder;
  fs::path file = folder.path() / "a log's file";
};

TEST_F(Logging, TraceHasEachCallAndItsKernelUntilItIsTurnedOff) {
  const Context context = logging("trace");
  float value = 2;
  const ts_args args{.x = &value, .out = &value};
  multiply(context, 4);
  multiply(context, 4, 0.5F);
  multiply(context, 0);
  multiply(context, 4, 0);
  multiply(context, 5);
  ts_plan_run(context.get(), Plan(context, "trtri n=1").get(), &args);
  ASSERT_EQ(ts_context_set_log(context.get(), nullptr), TS_OK);
  multiply(context, 4);
  EXPECT_THAT(
      lines(),
      ElementsAre(StartsWith("ts_sgemm: gemm m=2 n=4 k=3 trans=tn on 1 thread -> generic "),
                  StartsWith("ts_sgemm: gemm m=2 n=4 k=3 trans=tn alpha=0.5 on 1 thread -> generic "),
                  "ts_sgemm: no kernel, since it is empty", "ts_sgemm: no kernel, since alpha or k is 0",
                  "ts_sgemm: failed: lda is 4, but must be at least 5",
                  StartsWith("ts_plan_run: trtri n=1 on 1 thread -> generic ")));
  EXPECT_EQ(value, 0.5F);
}

TEST_F(Logging, ThreadsWriteWholeLines) {
  {
    std::vector<std::jthread> threads(8);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        const Context context = logging("bench");
        for (int i = 0; i < 300; ++i) multiply(context, 4, 1, NAN);
      });
    }
  }
  EXPECT_THAT(lines(),
              testing::AllOf(testing::SizeIs(2400),
                             testing::Each("tilesmith bench 'gemm m=2 n=4 k=3 trans=tn beta=2' --threads 1")));
}

TEST_F(Logging, ProfileCountsEveryThreadAndProcessOnceAtExit) {
  const auto program = [&] {
    setenv("TILESMITH_LOG", (" Profile = " + file.string()).c_str(), 1);
    const auto work = [] {
      const Context context(1);
      for (int i = 0; i < 1000; ++i) multiply(context, 1 + i % 4 / 3);
    };
    std::array threads{std::thread(work), std::thread(work)};
    for (std::thread& thread : threads) thread.join();
    if (fork() == 0) {
      multiply(Context(1), 4);
      std::exit(0);
    }
    wait(nullptr);
    std::exit(0);
  };
  EXPECT_EXIT(program(), testing::ExitedWithCode(0), "^$");
  EXPECT_THAT(lines(), ElementsAre(StartsWith("# Process "), "gemm m=2 n=4 k=3 trans=tn count=1  # untuned",
                                   StartsWith("# Process "),
                                   "gemm m=2 n=1 k=3 trans=tn ldb=4 ldc=4 count=1500  # untuned",
                                   "gemm m=2 n=2 k=3 trans=tn ldb=4 ldc=4 count=500  # untuned"));
}

TEST_F(Logging, ABadSettingNamesItsCauseAndKeepsTheOldOne) {
  const Context context = logging("trace");
  for (const auto& [layers, cause] : {std::pair("1", "must be trace, bench or profile"),
                                      {"bench,bench", "given twice"},
                                      {"profile=", "names no file"},
                                      {"trace=/absent/log", "No such file"}}) {
    EXPECT_EQ(ts_context_set_log(context.get(), layers), TS_INVALID_ARGUMENT);
    EXPECT_THAT(lines().back(), HasSubstr(cause));
  }
  const auto create = [] {
    setenv("TILESMITH_LOG", "trce", 1);
    ts_context* created = nullptr;
    _exit(ts_context_create(&created));
  };
  EXPECT_EXIT(create(), testing::ExitedWithCode(TS_INVALID_ARGUMENT), "TILESMITH_LOG: a logging layer must be");
}

TEST_F(Logging, APipeWithoutAReaderEndsNoProgram) {
  const auto program = [] {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0 || close(ends[0]) != 0 || dup2(ends[1], STDERR_FILENO) < 0) _exit(1);
    setenv("TILESMITH_LOG", "trace", 1);
    _exit(multiply(Context(1), 4));
  };
  EXPECT_EXIT(program(), testing::ExitedWithCode(TS_OK), "");
}

TEST_F(Logging, ACallThatNoTunedKernelCouldServeIsOnlyTraced) {
  const Context context = logging("bench");
  float value = 2;
  const ts_args args{.out = &value};
  EXPECT_EQ(ts_plan_run(context.get(), Plan(context, "gemm m=1 n=1 k=4 alpha=0 act=relu").get(), &args), TS_OK);
  EXPECT_THAT(lines(), testing::IsEmpty());
}

TEST_F(Logging, GoesToStandardErrorAndAFullDiskFailsNoCall) {
  const auto program = [] {
    setenv("TILESMITH_LOG", "trace=/dev/full,bench", 1);
    _exit(multiply(Context(1), 4));
  };
  EXPECT_EXIT(program(), testing::ExitedWithCode(TS_OK), "No space left on device\ntilesmith bench 'gemm");
}

}  // namespace
}  // namespace tilesmith
