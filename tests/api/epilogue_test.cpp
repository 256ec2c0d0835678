// Bias, residual and activation through plans, against values worked out apart from the verifier.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "tests/api/context.h"

namespace tilesmith {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::IsNan;
using testing::Pointwise;
constexpr float infinity = std::numeric_limits<float>::infinity();

class Epilogue : public testing::Test {
 protected:
  // Each value as the one sum of a product with 1.
  [[nodiscard]] std::vector<float> activated(const std::string& act, const std::vector<float>& values) const {
    const float one = 1;
    std::vector<float> out(values.size());
    run(Plan(context, fmt::format("gemm m=1 n={} k=1 act={}", values.size(), act)),
        {&one, values.data(), out.data()});
    return out;
  }
  void run(const Plan& plan, const ts_args& args) const {
    EXPECT_EQ(ts_plan_run(context.get(), plan.get(), &args), TS_OK) << ts_context_error(context.get());
  }

  Context context{1};
};

TEST_F(Epilogue, ActivationsHaveTheirTabulatedValues) {
  const std::vector<std::pair<std::string, std::vector<float>>> expected{
      {"relu", {0, 0, 0.5, 7}},
      {"leaky:0.25", {-1, -0.25, 0.5, 7}},
      {"clip:-2:6", {-2, -1, 0.5, 6}},
      {"silu", {-0.07194484, -0.26894142, 0.31122967, 6.99362264}},
      {"hardswish", {0, -0.33333333, 0.29166667, 7}},
      {"mish", {-0.07259174, -0.30340146, 0.37524521, 6.99998838}},
      {"gelu", {-0.00012668, -0.15865525, 0.34573123, 7}},
      {"gelu_tanh", {-0.00007025, -0.15880801, 0.34571401, 7}}};
  for (const auto& [act, values] : expected)
    EXPECT_THAT(activated(act, {-4, -1, 0.5, 7}), Pointwise(FloatNear(1e-6), values)) << act;
}

// Its formula is a fit, which could stray between the tabulated values.
TEST_F(Epilogue, GeluKeepsItsPromiseEverywhere) {
  std::vector<float> values(400001);
  std::ranges::generate(values, [step = -200000]() mutable { return 1e-4F * static_cast<float>(step++); });
  const std::vector<float> results = activated("gelu", values);
  for (size_t i = 0; i < values.size(); ++i) {
    const double x = values[i];
    ASSERT_NEAR(results[i], x * std::erfc(-x / std::numbers::sqrt2) / 2, 0x1p-21 * std::abs(x)) << x;
  }
}

TEST_F(Epilogue, ActivationsPassNanOnAndTakeTheirLimits) {
  for (const char* act : {"relu", "silu", "hardswish", "mish", "gelu", "gelu_tanh"}) {
    EXPECT_THAT(activated(act, {NAN, -NAN, infinity, 3e38, -infinity, -3e38}),
                ElementsAre(IsNan(), IsNan(), infinity, 3e38F, FloatNear(0, 1e-29), FloatNear(0, 1e-29)))
        << act;
  }
  EXPECT_THAT(activated("clip:0:6", {NAN, -NAN, infinity, -infinity}), ElementsAre(IsNan(), IsNan(), 6, 0));
  EXPECT_THAT(activated("leaky:0.1", {NAN, -NAN, infinity, -infinity}),
              ElementsAre(IsNan(), IsNan(), infinity, -infinity));
}

TEST_F(Epilogue, HardswishOfDoublesIsZeroBelowMinusThree) {
  const double one = 1;
  const std::array<double, 4> values{-infinity, -100, -4, 9};
  std::array<double, 4> out{};
  run(Plan(context, "gemm m=1 n=4 k=1 type=f64 act=hardswish"), {&one, values.data(), out.data()});
  EXPECT_THAT(out, ElementsAre(0, 0, 0, 9));
}

TEST_F(Epilogue, ANanSurvivesWinogradAndRelu) {
  const std::vector<float> weights(64 * 64 * 9, -1);
  const Plan plan(context, "conv c=64 h=28 w=28 filters=64 size=3 pad=1 act=relu", weights.data());
  ASSERT_THAT(ts_plan_kernel(plan.get()), HasSubstr("winograd"));
  std::vector<float> image(64 * 784, 1);
  std::vector<float> out(image.size());
  image[0] = NAN;
  run(plan, {.x = image.data(), .out = out.data()});
  EXPECT_THAT((std::array{out[0], out[1], out[28], out[29], out[783]}),
              ElementsAre(IsNan(), IsNan(), IsNan(), IsNan(), 0));
}

TEST_F(Epilogue, TheOutputMayBeTheResidualAndASliceOfAWiderTensor) {
  const std::array<float, 2> weights{1, -1};
  const std::array<float, 2> bias{10, 20};
  const std::array<float, 2> image{3, 30};
  const auto result = [&](const std::string& residual) {
    std::array<float, 6> wide{7, -100, 1, 7, 2, 4};
    run(Plan(context,
             "conv c=1 h=1 w=2 filters=2 size=1 layout=nhwc out_channels=3 act=relu residual=" + residual,
             weights.data(), bias.data()),
        {.x = image.data(), .out = &wide[1], .residual = &wide[1]});
    return wide;
  };
  EXPECT_THAT(result("before_act"), ElementsAre(7, 0, 18, 7, 42, 0));
  EXPECT_THAT(result("after_act"), ElementsAre(7, -87, 18, 7, 42, 4));
}

TEST_F(Epilogue, FollowsAProductThatAlphaLeavesUnread) {
  const std::array<float, 2> bias{-9, 1};
  std::array<float, 4> c{1, 2, 3, 4};
  run(Plan(context, "gemm m=2 n=2 k=500 trans=tt alpha=0 beta=2 bias=n act=relu", nullptr, bias.data()),
      {.out = c.data()});
  EXPECT_THAT(c, ElementsAre(0, 5, 0, 9));
}

TEST_F(Epilogue, AResidualIsPassedJustWhereTheProblemHasOne) {
  float value = 1;
  ts_args args{&value, &value, &value};
  EXPECT_EQ(ts_plan_run(context.get(), Plan(context, "gemm m=1 n=1 k=1 residual=after_act").get(), &args),
            TS_INVALID_POINTER);
  EXPECT_THAT(ts_context_error(context.get()), HasSubstr("args.residual is NULL"));
  args.residual = &value;
  EXPECT_EQ(ts_plan_run(context.get(), Plan(context, "gemm m=1 n=1 k=1").get(), &args), TS_INVALID_POINTER);
  EXPECT_THAT(ts_context_error(context.get()), HasSubstr("args.residual must be NULL"));
}

}  // namespace
}  // namespace tilesmith
