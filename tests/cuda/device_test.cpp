// The C API on a GPU. These run against the stand-ins, and on a real GPU through scripts/test-gpu.
#include "tests/cuda/device.h"

#include "runtime/cuda/cublas.h"
#include "runtime/problem/conv.h"
#include "tests/api/gemm_forms.h"
#include "tests/api/trtri_forms.h"

namespace tilesmith {
namespace {

using testing::ElementsAre;

class DeviceFloats {
 public:
  explicit DeviceFloats(const std::vector<float>& values)
      : count_(values.size()), memory_(cuda::allocate(count_ * sizeof(float))) {
    cuda::upload(memory_.get(), values.data(), count_ * sizeof(float));
  }
  [[nodiscard]] float* data() const { return static_cast<float*>(memory_.get()); }
  [[nodiscard]] std::vector<float> values() const {
    std::vector<float> copy(count_);
    cuda::driver().cuMemcpyDtoH_v2(copy.data(), memory_.get(), count_ * sizeof(float));
    return copy;
  }

 private:
  size_t count_;
  cuda::Owned memory_;
};

Context make_gpu_context() {
  Context context(1);
  EXPECT_EQ(ts_context_set_device(context.get(), TS_DEVICE_CUDA), TS_OK) << ts_context_error(context.get());
  return context;
}

TEST(Device, UntunedPlansAreExactOnIntegers) {
  const Context context(1);
  std::mt19937 random(1);
  for (int i = 0; i < 60; ++i) {
    const Problem problem = random_problem(*operations()[i % 2], random);
    const Key& key = problem.key;
    if (!gpu_takes_epilogue(key)) continue;
    const std::string text = to_text(problem);
    const DeviceJob job(context, text, i % 4 < 2 ? TestInput::integers : TestInput::non_finite);
    ASSERT_EQ(job.run(context), TS_OK) << text << ": " << ts_context_error(context.get());
    EXPECT_EQ(job.error(), 0) << text;
    const bool has_small_groups =
        key[0] == conv::id && key[conv::groups] > 1 && key[conv::group_c] <= 4 && key[conv::group_filters] <= 4;
    EXPECT_THAT(ts_plan_kernel(job.plan.get()),
                HasSubstr(has_small_groups ? "generic cuda depthwise" : "generic cuda cublas choice=0"))
        << text;
  }
}

TEST(Device, ALayerWhosePatchesOutgrowTheWorkspaceTakesSeveralRounds) {
  const Context context(1);
  for (const char* text :
       {"conv c=1 h=400 w=420 filters=1 size=15 pad=7", "conv c=1 h=250 w=250 filters=1 size=15 pad=7 batch=3",
        "conv c=1 h=250 w=250 filters=2 size=15 pad=7 batch=3 layout=nhwc"}) {
    const DeviceJob job(context, text);
    ASSERT_EQ(job.run(context), TS_OK) << ts_context_error(context.get());
    EXPECT_EQ(job.error(), 0) << text;
    EXPECT_LE(ts_plan_workspace_bytes(context.get(), job.plan.get()), size_t{128} << 20);
  }
}

TEST(Device, Tf32IsUsedOnlyWhereItIsNamed) {
  const Context context(1);
  const auto error = [&](const std::string& accuracy) {
    const DeviceJob job(context, "gemm m=128 n=128 k=128 accuracy=" + accuracy, TestInput::signed_values);
    EXPECT_EQ(job.run(context), TS_OK);
    EXPECT_EQ(std::string_view(ts_plan_kernel(job.plan.get())).find("tf32") != std::string::npos,
              accuracy == "tf32");
    return job.error();
  };
  EXPECT_LT(error("tf32"), 1e-2);
  EXPECT_LT(error("fast"), 1e-5);
  EXPECT_LT(error("standard"), 1e-5);
}

TEST(Device, GemmIsExactInEveryTypeLayoutTransposeAndBatchForm) {
  const auto place = [](void* host, size_t bytes) {
    std::shared_ptr<void> device = cuda::allocate(static_cast<int64_t>(bytes));
    cuda::upload(device.get(), host, static_cast<int64_t>(bytes));
    return device;
  };
  expect_every_gemm_exact(make_gpu_context().get(), 45, {place, cuda::driver().cuMemcpyDtoH_v2});
}

TEST(Device, TrtriIsRightInEveryTypeAndForm) {
  const Context context = make_gpu_context();
  expect_every_trtri_right(context.get(), 40, on_cuda);
  expect_right_inverses(context.get(), parse_problem("trtri n=512 batch=2 device=cuda"));
}

TEST(Device, ACallersWorkspaceMustBeLargeEnoughAndAligned) {
  const Context context(1);
  const DeviceJob job(context, "conv c=3 h=9 w=9 filters=5 size=3");
  const size_t bytes = ts_plan_workspace_bytes(context.get(), job.plan.get());
  const DeviceFloats memory(std::vector<float>(bytes / sizeof(float), 99));
  EXPECT_EQ(ts_context_set_workspace(context.get(), TS_DEVICE_CUDA, memory.data() + 1, bytes),
            TS_INVALID_POINTER);
  ASSERT_EQ(ts_context_set_workspace(context.get(), TS_DEVICE_CUDA, memory.data(), bytes - 1), TS_OK);
  EXPECT_EQ(job.run(context), TS_OUT_OF_MEMORY);
  ASSERT_EQ(ts_context_set_workspace(context.get(), TS_DEVICE_CUDA, memory.data(), bytes), TS_OK);
  ASSERT_EQ(job.run(context), TS_OK);
  EXPECT_EQ(job.error(), 0);
  EXPECT_THAT(memory.values(), testing::Contains(testing::Ne(99)));
}

// C = A B by cuBLAS's own choice or by one of cuBLASLt's, where each A is a column.
struct ColumnMultiplier {
  void operator()(cuda::BlasProduct product, cuda::Handle stream = nullptr) {
    product.n = product.k = product.ldb = product.ldc = 1;
    product.alpha = 1;
    cublas.multiply(product, workspace.get(), stream);
  }

  cuda::Cublas cublas;
  cuda::Owned workspace = cuda::allocate(cuda::blas_workspace_bytes);
};

TEST(Device, ABatchMayBeLongerThanAGridsThirdDimension) {
  constexpr int batch = 70'000;
  ColumnMultiplier multiply_columns;
  const DeviceFloats threes(std::vector<float>(batch, 3));
  for (const int choice : {0, 1}) {
    const DeviceFloats c(std::vector<float>(batch, NAN));
    multiply_columns({.a = threes.data(),
                      .b = threes.data(),
                      .c = c.data(),
                      .m = 1,
                      .batch = batch,
                      .lda = 1,
                      .stride_a = 1,
                      .stride_b = 1,
                      .stride_c = 1,
                      .choice = choice});
    EXPECT_THAT(c.values(), testing::Each(9));
  }
}

TEST(Device, AMatrixMaySpanMoreThan2To31Elements) {
  constexpr int pitch = 750'000'000;
  ColumnMultiplier multiply_columns;
  const cuda::Owned a = cuda::allocate((int64_t{3} * pitch + 1) * int{sizeof(float)});
  for (int64_t row = 0; row < 4; ++row) {
    const auto value = static_cast<float>(row + 1);
    cuda::upload(static_cast<float*>(a.get()) + row * pitch, &value, sizeof value);
  }
  const DeviceFloats two({2});
  for (const int choice : {0, 1}) {
    const DeviceFloats c(std::vector<float>(4, NAN));
    multiply_columns(
        {.a = a.get(), .b = two.data(), .c = c.data(), .m = 4, .batch = 1, .lda = pitch, .choice = choice});
    EXPECT_THAT(c.values(), ElementsAre(2, 4, 6, 8));
  }
}

TEST(Device, NoVariableMakesAnyOtherLevelTf32) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A new process, since cuBLAS reads them once.
  for (const char* variable : {"NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION"})
    setenv(variable, "1", 1);
  const auto is_accurate = [] {
    const Context context(1);
    const DeviceJob job(context, "gemm m=128 n=128 k=128 accuracy=strict", TestInput::signed_values);
    return job.run(context) == TS_OK && job.error() < 1e-5;
  };
  EXPECT_EXIT(_exit(is_accurate() ? 0 : 1), testing::ExitedWithCode(0), "");
  for (const char* variable : {"NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION"}) unsetenv(variable);
}

TEST(Device, NewProductsAndPlansLeaveACaptureWhole) {
  const Context context(1);
  ColumnMultiplier multiply_columns;
  const DeviceFloats values(std::vector<float>(64, 1));
  const cuda::Owned stream =
      cuda::make_stream(0);  // As cudaStreamCreate's, which the default stream waits for.
  const auto multiply = [&](int rows) {
    multiply_columns({.a = values.data(),
                      .b = values.data(),
                      .c = values.data() + 32,
                      .m = rows,
                      .batch = 1,
                      .lda = 1,
                      .choice = 1},
                     stream.get());
  };
  multiply(1);
  ASSERT_EQ(call_driver("cuStreamBeginCapture_v2", stream.get(), 0), 0);
  multiply(2);
  const std::vector<float> weights(9);
  std::ignore = Plan(context, "conv c=1 h=9 w=9 filters=1 size=3 device=cuda", weights.data());
  cuda::Handle graph = nullptr;
  EXPECT_EQ(call_driver("cuStreamEndCapture", stream.get(), &graph), 0);
}

TEST(Device, AnF32OutputOfBf16MustBeAlignedToAFloat) {
  const Context context(1);
  const DeviceFloats values({0, 0, 0});
  const Plan plan(context, "gemm m=1 n=1 k=1 type=bf16 out_type=f32 device=cuda");
  auto* odd = reinterpret_cast<uint16_t*>(values.data()) + 1;
  const ts_args misaligned{odd, odd, odd + 2};
  EXPECT_EQ(ts_plan_run(context.get(), plan.get(), &misaligned), TS_INVALID_POINTER);
  const ts_args aligned{odd, odd, odd + 1};
  EXPECT_EQ(ts_plan_run(context.get(), plan.get(), &aligned), TS_OK);
  EXPECT_THAT(values.values(), ElementsAre(0, 0, 0));
}

TEST(Device, AComplexMatrixMustBeAlignedToAWholeNumber) {
  const Context context = make_gpu_context();
  const DeviceFloats values({1, 0, 0, 0, 0, 0});
  const auto status = [&](std::complex<float> alpha, float* c) {
    const std::complex<float> beta = 0;
    return ts_cgemm(context.get(), TS_ROW_MAJOR, TS_NO_TRANS, TS_NO_TRANS, 1, 1, 1, &alpha, values.data(), 1,
                    values.data(), 1, &beta, c, 1);
  };
  EXPECT_EQ(status(1, values.data() + 3), TS_INVALID_POINTER);
  EXPECT_EQ(status(0, values.data() + 3), TS_INVALID_POINTER);
  EXPECT_THAT(ts_context_error(context.get()), HasSubstr("aligned to 8 bytes"));
  EXPECT_EQ(status(1, values.data() + 2), TS_OK);
  EXPECT_THAT(values.values(), ElementsAre(1, 0, 1, 0, 0, 0));
}

TEST(Device, SgemmFollowsTheRulesForZeroScalarsAndSizes) {
  const Context context = make_gpu_context();
  const auto result = [&](int m, int k, float alpha, float beta, const std::vector<float>& before) {
    const DeviceFloats c(before);
    EXPECT_EQ(ts_sgemm(context.get(), TS_ROW_MAJOR, TS_NO_TRANS, TS_NO_TRANS, m, 1, k, alpha, nullptr, 1,
                       nullptr, 1, beta, c.data(), 2),
              TS_OK);
    return c.values();
  };
  EXPECT_THAT(result(2, 1, 0, 0, {NAN, 7, NAN}), ElementsAre(0, 7, 0));
  EXPECT_THAT(result(2, 0, NAN, 2, {1, 7, 3}), ElementsAre(2, 7, 6));
  EXPECT_THAT(result(0, 1, 1, 0, {1, 7, 3}), ElementsAre(1, 7, 3));
}

TEST(Device, OneContextServesStreamsInTurn) {
  const Context context(1);
  const DeviceJob first(context, "conv c=30 h=40 w=40 filters=20 size=3");
  const DeviceJob second(context, "conv c=30 h=33 w=40 filters=20 size=3 layout=nhwc");
  std::vector<cuda::Owned> streams;
  for (const DeviceJob* job : {&first, &second}) {
    const cuda::Owned& stream = streams.emplace_back(cuda::make_stream());
    ASSERT_EQ(ts_context_set_stream(context.get(), stream.get()), TS_OK);
    ASSERT_EQ(job->run(context), TS_OK) << ts_context_error(context.get());
  }
  EXPECT_EQ(first.error(), 0);
  EXPECT_EQ(second.error(), 0);
}

TEST(Device, CallsRunInTheCallersCudaContext) {
  const Context context(1);
  const std::string layer = "conv c=3 h=9 w=9 filters=5 size=3";
  const DeviceJob outer(context, layer);
  cuda::Handle own = nullptr;
  ASSERT_EQ(call_driver("cuCtxCreate_v2", &own, 0U, 0), 0);
  {
    const Context inner_context(1);
    const DeviceJob inner(inner_context, layer);
    ASSERT_EQ(inner.run(inner_context), TS_OK);
    EXPECT_EQ(inner.error(), 0);
    EXPECT_EQ(outer.run(inner_context), TS_INVALID_ARGUMENT);
    EXPECT_THAT(ts_context_error(inner_context.get()), HasSubstr("another CUDA context"));
    EXPECT_EQ(cuda::current_context().handle, own);
  }
  ASSERT_EQ(call_driver("cuCtxDestroy_v2", own), 0);
  ASSERT_EQ(outer.run(context), TS_OK);
  EXPECT_EQ(outer.error(), 0);
}

}  // namespace
}  // namespace tilesmith
