// What callers count on from any kernel, through the C API.
#include <pthread.h>
#include <sys/wait.h>

#include <thread>

#include "runtime/cpu.h"
#include "runtime/problem/conv.h"
#include "tests/api/context.h"
#include "tests/random_problem.h"
#include "tuner/measure/built_library.h"

namespace tilesmith {
namespace {

BuiltLibrary on_threads(int threads) {
  BuiltLibrary library("");
  library.set_threads(threads);
  return library;
}

// The test inputs put operands against guard pages and off every alignment, and NaN in an output that must not
// be read.
void expect_right(const BuiltLibrary& library, const Problem& problem,
                  const std::vector<TestInput>& input_kinds) try {
  library.verify(problem, problem, input_kinds);
} catch (const std::exception& error) {
  ADD_FAILURE() << to_text(problem) << ": " << error.what();
}

// A problem and the kind of kernel that serves it. Each generic one differs from a tuned one in a single key.
using Served = std::pair<std::string, std::string>;
const std::vector<Served> served{
    {"conv c=33 h=30 w=27 filters=70 size=3 pad=1", "tuned"},
    {"conv c=33 h=30 w=27 filters=70 size=3 pad=1x0", "generic"},
    {"conv c=19 h=7 w=10 filters=21 size=3 pad=1 layout=nhwc act=relu residual=before_act", "tuned"},
    {"conv c=19 h=7 w=10 filters=21 size=3 pad=1 layout=nhwc act=relu residual=before_act out_channels=22",
     "generic"},
    {"gemm m=300 n=300 k=300", "tuned"},
    {"gemm m=300 n=300 k=300 lda=301", "generic"},
    {"gemm m=33 n=17 k=29 trans=nt type=c64 beta=2", "tuned"},
    {"gemm m=33 n=17 k=29 trans=nt type=c64 beta=0", "generic"},
    {"gemm_bin m=70 n=33 k=90 const=a", "tuned"},
    {"gemm_bin m=70 n=33 k=90 const=a ldc=35", "generic"},
    {"trtri n=133 batch=3", "tuned"},
    {"trtri n=133 batch=3 ldinv=134", "generic"}};

class Contract : public testing::TestWithParam<Served> {
 protected:
  [[nodiscard]] std::string run(const ts::Context& with) const {
    std::vector<std::byte> out(test.initial_out.bytes().begin(), test.initial_out.bytes().end());
    plan.run(with, {test.x.data(), test.y.data(), out.data(), test.residual.data()});
    return {reinterpret_cast<const char*>(out.data()), out.size()};
  }

  Problem problem = parse_problem(GetParam().first);
  TestCase test = make_test_case(problem, TestInput::signed_values);
  ts::Context context{2};
  ts::Plan plan{context, to_text(test.with_scalars(problem)), test.weights.data(), test.bias.data()};
  std::string serial = run(ts::Context(1));
};

TEST_P(Contract, IsRightAtGuardPagesAndOffAlignment) {
  EXPECT_THAT(ts_plan_kernel(plan.get()), testing::StartsWith(GetParam().second));
  expect_right(on_threads(2), problem, test_inputs_for(problem.key));
}

TEST_P(Contract, EightThreadsShareOnePlanAndOwnPools) {
  const ts_run_tasks together = [](void*, int count, void (*task)(void*, int), void* closure) {
    std::vector<std::jthread> threads(count);
    for (int i = 0; i < count; ++i) threads[i] = std::jthread(task, closure, i);
  };
  std::vector<std::jthread> threads;
  for (int i = 1; i <= 8; ++i) {
    threads.emplace_back([&, i] {
      const ts::Context own(i);
      ts_context_set_thread_pool(own.get(), together, nullptr);
      EXPECT_TRUE(run(own) == serial);
    });
  }
}

TEST_P(Contract, EightThreadsShareOnePlanAndTheirContextsThreads) {
  std::vector<std::jthread> threads;
  for (int i = 1; i <= 8; ++i) threads.emplace_back([&, i] { EXPECT_TRUE(run(ts::Context(i)) == serial); });
}

TEST_P(Contract, RunsInsideTheCallersParallelLoop) {
#pragma omp parallel for num_threads(3)
  for (int i = 0; i < 6; ++i) EXPECT_TRUE(run(ts::Context(2)) == serial);
}

TEST_P(Contract, RunsAfterFork) {
  ASSERT_TRUE(run(context) == serial);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(run(context) == serial ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(run(context) == serial);
}

TEST_P(Contract, RunsOnASmallStack) {
  std::string result;
  std::function<void()> body = [&] { result = run(context); };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{64} << 10);
  pthread_t thread{};
  const auto start = [](void* function) -> void* {
    return (*static_cast<std::function<void()>*>(function))(), nullptr;
  };
  ASSERT_EQ(pthread_create(&thread, &attributes, start, &body), 0);
  pthread_join(thread, nullptr);
  EXPECT_TRUE(result == serial);
}

INSTANTIATE_TEST_SUITE_P(All, Contract, testing::ValuesIn(served), [](const auto& info) {
  return fmt::format("{}_{}", info.param.second, info.index / 2);
});

TEST(Contracts, AnAlphaOfZeroLeavesEvenATunedKernelsInputsUnread) {
  using Complex = std::complex<double>;
  const std::vector<Complex> nans(size_t{33} * 29, NAN);
  std::vector<Complex> c(size_t{33} * 17, {1, 3});
  ts::gemm(ts::Context(), TS_ROW_MAJOR, TS_NO_TRANS, TS_TRANS, 33, 17, 29, 0, nans.data(), 29, nans.data(), 29,
           2, c.data(), 17);
  EXPECT_THAT(c, testing::Each(Complex(2, 6)));
}

TEST(Contracts, WinogradIsRightOnFewTilesAndChannelsThatFillNoVector) {
  const BuiltLibrary library = on_threads(1);
  int by_winograd = 0;
  for (int side = 1; side <= 18; ++side) {
    const Problem problem =
        parse_problem(fmt::format("conv c=33 h={} w={} filters=35 size=3 pad=1", side, side + 1));
    EXPECT_LT(library.verify(problem, problem), 5e-5);
    const auto [operands, placed] = TimedCase(problem);
    by_winograd +=
        library.plan(problem, problem, operands, placed).kernel.find("winograd") == std::string::npos ? 0 : 1;
  }
  EXPECT_GT(by_winograd, 5);
}

// RANDOM_CALLS=100000 makes more.
TEST(Contracts, RandomCallsAreRightOnEveryInstructionSet) {
  std::vector<BuiltLibrary> libraries;
  for (const Isa isa : all_isas) {
    setenv("TILESMITH_MAX_ISA", std::string(to_text(isa)).c_str(), 1);
    if (can_run(host_isa(), isa)) libraries.emplace_back("");
  }
  unsetenv("TILESMITH_MAX_ISA");
  const char* calls = std::getenv("RANDOM_CALLS");
  std::mt19937 random(3);
  for (int left = calls == nullptr ? 600 : std::stoi(calls); left > 0 && !HasFailure(); --left) {
    const BuiltLibrary& library = libraries[random() % libraries.size()];
    library.set_threads(static_cast<int>(1 + random() % 3));
    Problem problem = random_problem(*operations()[random() % operations().size()], random);
    if (problem.key[0] != conv::id || random() % 2 == 0) problem.accuracy = Accuracy::strict;
    const std::vector<TestInput> input_kinds = test_inputs_for(problem.key);
    expect_right(library, problem, {input_kinds[random() % input_kinds.size()]});
  }
}

}  // namespace
}  // namespace tilesmith
