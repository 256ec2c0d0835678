#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <thread>

#include "runtime/problem/text.h"
#include "tests/api/context.h"
#include "tuner/verify/test_case.h"

namespace {
std::atomic<int> allocations = 0;
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name): counts
// glibc's allocations.
extern "C" void* __libc_malloc(size_t bytes);
extern "C" void* __libc_memalign(size_t alignment, size_t bytes);
extern "C" void* malloc(size_t bytes) { return ++allocations, __libc_malloc(bytes); }
extern "C" void* aligned_alloc(size_t alignment, size_t bytes) {
  return ++allocations, __libc_memalign(alignment, bytes);
}
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)

namespace tilesmith {
namespace {

using testing::ElementsAre;

class Layer : public testing::Test {
 protected:
  [[nodiscard]] std::vector<float> run(const Context& with) const {
    std::vector<float> out(operands_of(problem.key).out / sizeof(float));
    const ts_args args{.x = test.x.data(), .out = out.data()};
    EXPECT_EQ(ts_plan_run(with.get(), plan.get(), &args), TS_OK);
    return out;
  }

  Problem problem = parse_problem("conv c=33 h=30 w=27 filters=70 size=3 pad=1");
  TestCase test = make_test_case(problem, Draw::non_negative);
  Context context = make_context(2);
  Plan plan = make_plan(context, to_text(problem), test.weights.data(), test.bias.data());
};

TEST_F(Layer, IsRight) {
  EXPECT_LT(test.make_check()(std::as_bytes(std::span<const float>(run(context))), false), 5e-5);
  EXPECT_THAT(ts_plan_kernel(plan.get()), HasSubstr("generic"));
}

TEST_F(Layer, ARepeatedCallAllocatesNothing) {
  std::vector<float> out = run(context);
  const ts_args args{.x = test.x.data(), .out = out.data()};
  const auto calls = [&] {
    ts_plan_run(context.get(), plan.get(), &args);
    ts_sgemm(context.get(), TS_ROW_MAJOR, TS_TRANS, TS_TRANS, 99, 99, 99, 1, test.x.data(), 99, test.x.data(),
             99, 0, out.data(), 99);
  };
  calls();
  const int before = allocations;
  calls();
  EXPECT_EQ(allocations, before);
  EXPECT_GT(before, 0);
}

TEST_F(Layer, EightThreadsShareOnePlan) {
  const std::vector<float> serial = run(make_context(1));
  std::vector<std::jthread> threads;
  for (int i = 1; i <= 8; ++i) threads.emplace_back([&, i] { EXPECT_EQ(run(make_context(i)), serial); });
}

TEST_F(Layer, RunsInsideTheCallersParallelLoop) {
  const std::vector<float> expected = run(context);
#pragma omp parallel for num_threads(3)
  for (int i = 0; i < 6; ++i) EXPECT_EQ(run(make_context(2)), expected);
}

TEST_F(Layer, RunsAfterFork) {
  const std::vector<float> expected = run(context);
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    _exit(run(context) == expected ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(run(context), expected);
}

TEST_F(Layer, RunsOnASmallStack) {
  std::vector<float> result;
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
  EXPECT_EQ(result, run(context));
}

TEST(Plan, CopiesItsWeightsAndTakesNoBias) {
  const Context context = make_context(1);
  std::vector<float> weights{1, 10, 100, 1000};
  const Plan plan = make_plan(context, "conv c=1 h=2 w=3 filters=1 size=2", weights.data());
  std::ranges::fill(weights, 0);
  const std::array<float, 6> image{1, 2, 3, 4, 5, 6};
  std::array<float, 2> out{};
  const ts_args args{.x = image.data(), .out = out.data()};
  ASSERT_EQ(ts_plan_run(context.get(), plan.get(), &args), TS_OK);
  EXPECT_THAT(out, ElementsAre(5421, 6532));
}

TEST(Plan, CopiesAConstantMatrixAndTakesTheOtherAsX) {
  const Context context = make_context(1);
  const auto product = [&](const std::string& constant) {
    std::vector<double> weights{1, 2, NAN, 3, 4};
    const Plan plan = make_plan(context, fmt::format("gemm m=2 n=2 k=2 type=f64 const={0} ld{0}=3", constant),
                                weights.data());
    std::ranges::fill(weights, 0);
    const std::array<double, 4> other{1, 10, 100, 1000};
    std::array<double, 4> out{};
    ts_args args{.x = other.data(), .y = other.data(), .out = out.data()};
    EXPECT_EQ(ts_plan_run(context.get(), plan.get(), &args), TS_INVALID_POINTER);
    EXPECT_THAT(ts_context_error(context.get()), HasSubstr("args.y must be NULL"));
    args.y = nullptr;
    EXPECT_EQ(ts_plan_run(context.get(), plan.get(), &args), TS_OK);
    return out;
  };
  EXPECT_THAT(product("a"), ElementsAre(201, 2010, 403, 4030));
  EXPECT_THAT(product("b"), ElementsAre(31, 42, 3100, 4200));
}

TEST(Plan, PacksConstantSignsIntoBits) {
  const Context context = make_context(1);
  const std::vector<char> signs(size_t{64} * 256, 7);
  const Plan plan = make_plan(context, "gemm_bin m=64 n=1 k=256 const=a", signs.data());
  EXPECT_EQ(ts_plan_packed_bytes(plan.get()), signs.size() / 8);
  const std::vector<float> b(256, 2);
  std::vector<float> c(64, 1);
  const ts_args args{.x = b.data(), .out = c.data()};
  ASSERT_EQ(ts_plan_run(context.get(), plan.get(), &args), TS_OK);
  EXPECT_THAT(c, testing::Each(513));
}

TEST(Plan, AppliesItsScalars) {
  const Context context = make_context(1);
  const float a = 3;
  float c = 10;
  const ts_args args{.x = &a, .y = &a, .out = &c};
  ASSERT_EQ(ts_plan_run(context.get(), make_plan(context, "gemm m=1 n=1 k=1 alpha=2 beta=0.5").get(), &args),
            TS_OK);
  EXPECT_EQ(c, 23);
  const ts_args no_inputs{.out = &c};
  ASSERT_EQ(ts_plan_run(context.get(), make_plan(context, "gemm m=1 n=1 k=1 alpha=0 beta=2").get(), &no_inputs),
            TS_OK);
  EXPECT_EQ(c, 46);
}

TEST(Plan, ReportsBadArguments) {
  const Context context = make_context(1);
  ts_plan* plan = nullptr;
  EXPECT_EQ(ts_plan_create(context.get(), "gemm m=1 n=1", nullptr, nullptr, &plan), TS_INVALID_ARGUMENT);
  EXPECT_THAT(ts_context_error(context.get()), HasSubstr("needs a value for k"));
  EXPECT_EQ(ts_plan_create(context.get(), "conv c=1 h=1 w=1 filters=1 size=1", nullptr, nullptr, &plan),
            TS_INVALID_POINTER);
  EXPECT_THAT(ts_context_error(context.get()), HasSubstr("weights is NULL"));
  EXPECT_EQ(plan, nullptr);
  float value = 0;
  const ts_args args{.x = &value, .out = &value};
  EXPECT_EQ(ts_plan_run(context.get(), make_plan(context, "gemm m=1 n=1 k=1").get(), &args),
            TS_INVALID_POINTER);
  EXPECT_THAT(ts_context_error(context.get()), HasSubstr("args.y is NULL"));
  EXPECT_EQ(ts_plan_run(nullptr, nullptr, nullptr), TS_INVALID_CONTEXT);
  EXPECT_EQ(ts_context_set_threads(context.get(), -1), TS_INVALID_ARGUMENT);
}

TEST(Plan, AskingForAMissingGpuIsAStatus) {
  const Context context = make_context(1);
  ts_plan* plan = nullptr;
  EXPECT_EQ(ts_plan_create(context.get(), "gemm m=1 n=1 k=1 device=cuda", nullptr, nullptr, &plan),
            TS_NO_DEVICE);
  EXPECT_THAT(ts_context_error(context.get()), HasSubstr("device=cuda is not available"));
  EXPECT_EQ(ts_context_set_device(context.get(), TS_DEVICE_CUDA), TS_NO_DEVICE);
  float value = 3;
  float square = 0;
  EXPECT_EQ(ts_sgemm(context.get(), TS_ROW_MAJOR, TS_NO_TRANS, TS_NO_TRANS, 1, 1, 1, 1, &value, 1, &value, 1, 0,
                     &square, 1),
            TS_OK);
  EXPECT_EQ(square, 9);
}

TEST(Plan, RunningOutOfMemoryIsAStatus) {
  const auto create_within_a_limit = [] {
    const Context context = make_context(1);
    const rlimit limit{size_t{1} << 28, size_t{1} << 28};
    setrlimit(RLIMIT_DATA, &limit);
    ts_plan* plan = nullptr;
    const float never_read = 0;
    _exit(ts_plan_create(context.get(), "conv c=20000 h=1 w=1 filters=20000 size=1", &never_read, nullptr,
                         &plan));
  };
  EXPECT_EXIT(create_within_a_limit(), testing::ExitedWithCode(TS_OUT_OF_MEMORY), "");
}

}  // namespace
}  // namespace tilesmith
