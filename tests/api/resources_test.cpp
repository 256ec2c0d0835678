// A caller's own workspace and threads, for every operation and every way of calling it.
#include <thread>

#include "tests/api/context.h"
#include "tuner/verify/guarded_buffer.h"

namespace tilesmith {
namespace {

constexpr int side = 400;
constexpr int area = side * side;

// It takes an input and an output of `area` floats, which may be null in a query.
using Call = std::function<ts_status(ts_context*, const float*, float*)>;

struct Way {
  std::string name;
  Call call;
};

std::vector<Way> ways() {
  static const std::vector<float> weights(area, 0.5F);
  static const std::vector<char> signs(area, 1);
  const auto planned = [](const std::string& problem, const void* constant) -> Call {
    return [=](ts_context* context, const float* x, float* out) {
      const ts_args args{.x = x, .out = out};
      return ts_plan_run(context, Plan(Context(3), problem, constant).get(), &args);
    };
  };
  return {
      {"gemm",
       [](ts_context* context, const float* x, float* out) {
         return ts_sgemm(context, TS_ROW_MAJOR, TS_NO_TRANS, TS_TRANS, side, side, side, 1, x, side, x, side, 0,
                         out, side);
       }},
      {"gemm_batched",
       [](ts_context* context, const float* x, float* out) {
         std::vector<const float*> inputs(16, x);
         std::vector<float*> outputs(16);
         for (int i = 0; out != nullptr && i < 16; ++i) outputs[i] = out + i * area / 16;
         return ts_sgemm_batched(context, TS_ROW_MAJOR, TS_TRANS, TS_TRANS, 100, 100, side, 1, inputs.data(),
                                 side, inputs.data(), side, 0, outputs.data(), 100, 16);
       }},
      {"gemm_bin",
       [](ts_context* context, const float* x, float* out) {
         return ts_gemm_bin(context, side, side, side, signs.data(), side, x, side, out, side);
       }},
      {"trtri", [](ts_context* context, const float* x,
                   float* out) { return ts_strtri(context, TS_LOWER, TS_NON_UNIT, side, x, side, out, side); }},
      {"trtri_plan", planned("trtri n=400", nullptr)},
      {"conv_plan", planned("conv c=64 h=50 w=50 filters=64 size=3 pad=1", weights.data())}};
}

class Resources : public testing::TestWithParam<Way> {
 protected:
  [[nodiscard]] ts_status call() {
    std::ranges::fill(out, 0);
    return GetParam().call(context.get(), input.data(), out.data());
  }

  void SetUp() override {
    ASSERT_EQ(GetParam().call(Context(1).get(), input.data(), expected.data()), TS_OK);
    ASSERT_NE(expected, out);
  }

  Context context{3};
  std::vector<float> input = std::vector<float>(area, 2);
  std::vector<float> out = std::vector<float>(area);
  std::vector<float> expected = out;
};

TEST_P(Resources, TheQueriedWorkspaceIsEnoughAtAnyAddressAndAByteLessIsNot) {
  size_t bytes = 0;
  ASSERT_EQ(ts_context_begin_workspace_query(context.get()), TS_OK);
  ASSERT_EQ(GetParam().call(context.get(), nullptr, nullptr), TS_OK) << ts_context_error(context.get());
  ASSERT_EQ(call(), TS_OK);
  EXPECT_THAT(out, testing::Each(0));
  ASSERT_EQ(ts_context_end_workspace_query(context.get(), &bytes), TS_OK);
  ASSERT_GT(bytes, 0);

  for (const GuardedBuffer& memory : {GuardedBuffer::before_guard(static_cast<int64_t>(bytes)),
                                      GuardedBuffer::after_guard(static_cast<int64_t>(bytes))}) {
    ASSERT_EQ(ts_context_set_workspace(context.get(), TS_DEVICE_CPU, memory.data(), bytes - 1), TS_OK);
    EXPECT_EQ(call(), TS_OUT_OF_MEMORY);
    EXPECT_THAT(ts_context_error(context.get()), HasSubstr(fmt::format("a workspace of {} bytes", bytes)));
    EXPECT_THAT(out, testing::Each(0));
    ASSERT_EQ(ts_context_set_workspace(context.get(), TS_DEVICE_CPU, memory.data(), bytes), TS_OK);
    ASSERT_EQ(call(), TS_OK);
    EXPECT_TRUE(out == expected);
    EXPECT_LT(std::ranges::count(memory.bytes(), std::byte{0xFF}), bytes);
  }
  ASSERT_EQ(ts_context_set_workspace(context.get(), TS_DEVICE_CPU, nullptr, 0), TS_OK);
  ASSERT_EQ(call(), TS_OK);
  EXPECT_TRUE(out == expected);
}

TEST_P(Resources, ACallersPoolRunsTheTasksTogetherOrInAnyOrder) {
  const ts_run_tasks together = [](void* calls, int count, void (*task)(void*, int), void* closure) {
    EXPECT_EQ(count, 3);
    ++*static_cast<int*>(calls);
    std::vector<std::jthread> threads(count);
    for (int i = 0; i < count; ++i) threads[i] = std::jthread(task, closure, i);
  };
  const ts_run_tasks backwards = [](void* calls, int count, void (*task)(void*, int), void* closure) {
    ++*static_cast<int*>(calls);
    while (count > 0) task(closure, --count);
  };
  for (const ts_run_tasks run : {together, backwards, ts_run_tasks{}}) {
    int calls = 0;
    ASSERT_EQ(ts_context_set_thread_pool(context.get(), run, &calls), TS_OK);
    ASSERT_EQ(call(), TS_OK);
    EXPECT_TRUE(out == expected);
    EXPECT_EQ(calls > 0, run != nullptr);
  }
}

INSTANTIATE_TEST_SUITE_P(All, Resources, testing::ValuesIn(ways()),
                         [](const auto& info) { return info.param.name; });

TEST(WorkspaceQuery, AgreesWithThePlansOwnAndMustHaveBegun) {
  const Context context(2);
  const Plan plan(context, "trtri n=900");
  const ts_args args{};
  size_t bytes = 0;
  EXPECT_EQ(ts_context_end_workspace_query(context.get(), &bytes), TS_INVALID_ARGUMENT);
  ASSERT_EQ(ts_context_begin_workspace_query(context.get()), TS_OK);
  EXPECT_EQ(ts_plan_run(context.get(), plan.get(), &args), TS_OK);
  EXPECT_EQ(ts_strtri(context.get(), TS_LOWER, TS_UNIT, 3, nullptr, 3, nullptr, 3), TS_OK);
  EXPECT_EQ(ts_strtri(context.get(), TS_LOWER, TS_UNIT, 3, nullptr, 2, nullptr, 3), TS_INVALID_SIZE);
  EXPECT_EQ(ts_sgemm(context.get(), TS_ROW_MAJOR, TS_NO_TRANS, TS_NO_TRANS, 1, 1, 1, 0, nullptr, 1, nullptr, 1,
                     0, nullptr, 1),
            TS_OK);
  ASSERT_EQ(ts_context_end_workspace_query(context.get(), &bytes), TS_OK);
  EXPECT_EQ(bytes, ts_plan_workspace_bytes(context.get(), plan.get()));
  EXPECT_EQ(ts_plan_run(context.get(), plan.get(), &args), TS_INVALID_POINTER);
}

}  // namespace
}  // namespace tilesmith
