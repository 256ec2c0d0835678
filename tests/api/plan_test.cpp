#include "tests/api/context.h"

namespace tilesmith {
namespace {

using testing::ElementsAre;

TEST(Plan, CopiesItsWeightsAndTakesNoBias) {
  const Context context(1);
  std::vector<float> weights{1, 10, 100, 1000};
  const Plan plan(context, "conv c=1 h=2 w=3 filters=1 size=2", weights.data());
  std::ranges::fill(weights, 0);
  const std::array<float, 6> image{1, 2, 3, 4, 5, 6};
  std::array<float, 2> out{};
  const ts_args args{.x = image.data(), .out = out.data()};
  ASSERT_EQ(ts_plan_run(context.get(), plan.get(), &args), TS_OK);
  EXPECT_THAT(out, ElementsAre(5421, 6532));
}

TEST(Plan, CopiesAConstantMatrixAndTakesTheOtherAsX) {
  const Context context(1);
  const auto product = [&](const std::string& constant) {
    std::vector<double> weights{1, 2, NAN, 3, 4};
    const Plan plan(context, fmt::format("gemm m=2 n=2 k=2 type=f64 const={0} ld{0}=3", constant),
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

TEST(Plan, SharesWeightsWithOtherSizesAndOutlivesThem) {
  const Context context(1);
  std::vector<float> values{1, 10, 100, 1000};
  std::optional<ts::Weights> weights(std::in_place, context, values.data());
  const Plan narrow(context, "conv c=1 h=2 w=2 filters=1 size=2", *weights);
  // A plan that packs alike finds the first one's copy, and does not read them again.
  std::ranges::fill(values, 0);
  const Plan same(context, "conv c=1 h=2 w=2 filters=1 size=2", *weights);
  weights.reset();
  const std::array<float, 4> image{1, 2, 3, 4};
  for (const Plan* plan : {&narrow, &same}) {
    float out = 0;
    plan->run(context, image.data(), &out);
    EXPECT_EQ(out, 4321);
  }
}

TEST(Plan, PacksConstantSignsIntoBits) {
  const Context context(1);
  const std::vector<char> signs(size_t{64} * 256, 7);
  const Plan plan(context, "gemm_bin m=64 n=1 k=256 const=a", signs.data());
  EXPECT_EQ(ts_plan_packed_bytes(plan.get()), signs.size() / 8);
  const std::vector<float> b(256, 2);
  std::vector<float> c(64, 1);
  const ts_args args{.x = b.data(), .out = c.data()};
  ASSERT_EQ(ts_plan_run(context.get(), plan.get(), &args), TS_OK);
  EXPECT_THAT(c, testing::Each(513));
}

TEST(Plan, AppliesItsScalars) {
  const Context context(1);
  const float a = 3;
  float c = 10;
  const ts_args args{.x = &a, .y = &a, .out = &c};
  ASSERT_EQ(ts_plan_run(context.get(), Plan(context, "gemm m=1 n=1 k=1 alpha=2 beta=0.5").get(), &args), TS_OK);
  EXPECT_EQ(c, 23);
  const ts_args no_inputs{.out = &c};
  ASSERT_EQ(ts_plan_run(context.get(), Plan(context, "gemm m=1 n=1 k=1 alpha=0 beta=2").get(), &no_inputs),
            TS_OK);
  EXPECT_EQ(c, 46);
}

TEST(Plan, ReportsBadArguments) {
  const Context context(1);
  ts_plan* plan = nullptr;
  EXPECT_EQ(ts_plan_create(context.get(), "gemm m=1 n=1", nullptr, nullptr, &plan), TS_INVALID_ARGUMENT);
  EXPECT_THAT(ts_context_error(context.get()), HasSubstr("needs a value for k"));
  EXPECT_EQ(ts_plan_create(context.get(), "conv c=1 h=1 w=1 filters=1 size=1", nullptr, nullptr, &plan),
            TS_INVALID_POINTER);
  EXPECT_THAT(ts_context_error(context.get()), HasSubstr("weights is NULL"));
  EXPECT_EQ(plan, nullptr);
  float value = 0;
  const ts_args args{.x = &value, .out = &value};
  EXPECT_EQ(ts_plan_run(context.get(), Plan(context, "gemm m=1 n=1 k=1").get(), &args), TS_INVALID_POINTER);
  EXPECT_THAT(ts_context_error(context.get()), HasSubstr("args.y is NULL"));
  EXPECT_EQ(ts_plan_run(nullptr, nullptr, nullptr), TS_INVALID_CONTEXT);
  EXPECT_EQ(ts_context_set_threads(context.get(), -1), TS_INVALID_ARGUMENT);
}

TEST(Plan, AskingForAMissingGpuIsAStatus) {
  const Context context(1);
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

TEST(Describe, GivesEachOperandsLayoutAtASizeOfItsRange) {
  const ts::Context context;
  ts_operands all{};
  const char* problem =
      "conv c=3 h=8 w=9 filters=4 size=2x3 layout=nhwc batch=2..7 out_channels=5 residual=after_act";
  ASSERT_EQ(ts_describe(context.get(), problem, 6, &all), TS_OK);
  EXPECT_THAT(all.x.shape, ElementsAre(6, 8, 9, 3));
  EXPECT_THAT(all.residual.shape, ElementsAre(6, 7, 7, 4));
  EXPECT_THAT(all.out.strides, ElementsAre(245, 35, 5, 1));
  EXPECT_THAT(all.weights.shape, ElementsAre(4, 3, 2, 3));
  EXPECT_EQ(std::tuple(all.y.rank, all.bias.rank, all.least_size, all.most_size), std::tuple(0, 1, 2, 7));
  EXPECT_EQ(ts_describe(context.get(), problem, 8, &all), TS_INVALID_SIZE);
  for (const int lda : {8, 10}) {
    ASSERT_EQ(ts_describe(context.get(), fmt::format("trtri n=8 lda={}", lda).c_str(), 0, &all), TS_OK);
    EXPECT_EQ(all.may_be_in_place, lda == 8);
  }
}

TEST(Wrapper, ThrowsTheStatusAndItsMessage) {
  const auto fails = [](ts_status status, const char* cause) {
    return testing::Throws<ts::Error>(testing::AllOf(testing::Property(&ts::Error::status, status),
                                                     testing::Property(&ts::Error::what, HasSubstr(cause))));
  };
  double zero = 0;
  EXPECT_THAT([] { ts::Context(-1); }, fails(TS_INVALID_ARGUMENT, "threads must be"));
  EXPECT_THAT([] { ts::Plan(ts::Context(), "gemm m=1"); }, fails(TS_INVALID_ARGUMENT, "needs a value"));
  EXPECT_THAT([&] { ts::trtri(ts::Context(), TS_LOWER, TS_NON_UNIT, 1, &zero, 1, &zero, 1); },
              fails(TS_SINGULAR, "index 0"));
}

}  // namespace
}  // namespace tilesmith
