// What only the stand-ins can show: failures, waiting and leaks.
#include "tests/cuda/device.h"

namespace tilesmith {
namespace {

const std::string layer = "conv c=4 h=9 w=9 filters=6 size=3 batch=2";

int waits() {
  return call_driver("double_calls", "cuCtxSynchronize") + call_driver("double_calls", "cuStreamSynchronize") +
         call_driver("double_calls", "cuEventSynchronize");
}

TEST(Double, ARepeatedCallQueuesOnTheCallersStreamAndNeitherWaitsNorAllocates) {
  const Context context(1);
  const DeviceJob job(context, layer);
  const cuda::Owned stream = cuda::make_stream();
  ts_context_set_stream(context.get(), stream.get());
  ASSERT_EQ(job.run(context), TS_OK);
  cuda::driver().cuCtxSynchronize();
  const std::array before{waits(), call_driver("double_live_objects"),
                          call_driver("double_calls", "cuMemAlloc_v2")};
  ASSERT_EQ(job.run(context), TS_OK);
  EXPECT_EQ(before, (std::array{waits(), call_driver("double_live_objects"),
                                call_driver("double_calls", "cuMemAlloc_v2")}));
  EXPECT_NE(call_driver("cuStreamQuery", stream.get()), 0);
  EXPECT_EQ(call_driver("cuStreamQuery", cuda::Handle{}), 0);
}

TEST(Double, ASecondStreamWaitsForTheFirstToLeaveTheWorkspace) {
  const Context context(1);
  const DeviceJob job(context, layer);
  const std::array streams{cuda::make_stream(), cuda::make_stream()};
  for (const cuda::Owned& stream : streams) {
    ts_context_set_stream(context.get(), stream.get());
    ASSERT_EQ(job.run(context), TS_OK);
  }
  cuda::driver().cuStreamSynchronize(streams[1].get());
  EXPECT_EQ(call_driver("cuStreamQuery", streams[0].get()), 0);
}

TEST(Double, ACapturedCallWaitsForNothingOutsideTheGraph) {
  const Context context(1);
  const DeviceJob job(context, layer);
  const cuda::Owned stream = cuda::make_stream();
  ts_context_set_stream(context.get(), stream.get());
  ASSERT_EQ(job.run(context), TS_OK);
  call_driver("cuStreamBeginCapture_v2", stream.get(), 0);
  EXPECT_EQ(job.run(context), TS_OK) << ts_context_error(context.get());
}

TEST(Double, OnlyAnInversionThatMayFindAZeroWaitsAndCannotBeCaptured) {
  for (const std::string diagonal : {"unit", "nonunit"}) {
    const Context context(1);
    const DeviceJob job(context, "trtri n=5 batch=3 diag=" + diagonal);
    const cuda::Owned stream = cuda::make_stream();
    ts_context_set_stream(context.get(), stream.get());
    ASSERT_EQ(job.run(context), TS_OK);
    const int before = waits();
    ASSERT_EQ(job.run(context), TS_OK);
    EXPECT_EQ(waits() == before, diagonal == "unit");
    call_driver("cuStreamBeginCapture_v2", stream.get(), 0);
    EXPECT_EQ(job.run(context), diagonal == "unit" ? TS_OK : TS_UNSUPPORTED);
  }
}

TEST(Double, EachFailureIsAStatusThatNamesItsCallAndLeaksNothing) {
  const std::vector<std::tuple<std::string, int, ts_status>> failures{
      {"cuMemAlloc_v2", 2, TS_OUT_OF_MEMORY},
      {"cuEventCreate", 2, TS_OUT_OF_MEMORY},
      {"cuModuleLoadData", 218, TS_DEVICE_ERROR},
      {"cuModuleGetFunction", 500, TS_DEVICE_ERROR},
      {"cuLaunchKernel", 701, TS_DEVICE_ERROR},
      {"cuEventRecord", 400, TS_DEVICE_ERROR},
      {"cublasCreate_v2", 3, TS_OUT_OF_MEMORY},
      {"cublasCreate_v2", 1, TS_DEVICE_ERROR},
      {"cublasGemmStridedBatchedEx", 13, TS_DEVICE_ERROR}};
  const int live = call_driver("double_live_objects");
  for (const auto& [function, planted, status] : failures) {
    const Context context(1);
    const DeviceJob job(context, layer);
    setenv("CUDA_DOUBLE_FAIL", fmt::format("{}={}", function, planted).c_str(), 1);
    EXPECT_EQ(job.run(context), status) << function;
    EXPECT_THAT(ts_context_error(context.get()), HasSubstr(function));
    unsetenv("CUDA_DOUBLE_FAIL");
    ASSERT_EQ(job.run(context), TS_OK) << function;
    EXPECT_EQ(job.error(), 0);
  }
  EXPECT_EQ(call_driver("double_live_objects"), live);
}

TEST(Double, Tf32RoundsItsInputsAndTheNextCallDoesNot) {
  const Context context(1);
  for (const std::string accuracy : {"tf32", "standard"}) {
    const DeviceJob job(context, layer + " accuracy=" + accuracy, TestInput::signed_values);
    ASSERT_EQ(job.run(context), TS_OK);
    EXPECT_EQ(job.error() > 5e-5, accuracy == "tf32");
  }
}

TEST(Double, SynchronizingTheContextOrAllocatingEndsACapture) {
  const cuda::Owned stream = cuda::make_stream();
  cuda::Handle graph = nullptr;
  for (const bool allocates : {false, true}) {
    call_driver("cuStreamBeginCapture_v2", stream.get(), 0);
    void* memory = nullptr;
    EXPECT_NE(allocates ? cuda::driver().cuMemAlloc_v2.unchecked(&memory, 4)
                        : cuda::driver().cuCtxSynchronize.unchecked(),
              0);
    EXPECT_NE(call_driver("cuStreamEndCapture", stream.get(), &graph), 0);
  }
}

TEST(Double, ADriverForCuda12NeverGetsCublas13) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A new process, since cuBLAS is loaded once.
  const auto takes_the_stand_in = [] {
    setenv("CUDA_DOUBLE_VERSION", "12080", 1);
    const Context context(1);
    std::ignore = DeviceJob(context, "gemm m=2 n=2 k=2").run(context);
    return call_driver("double_calls", "cublasCreate_v2");
  };
  EXPECT_EXIT(_exit(takes_the_stand_in()), testing::ExitedWithCode(0), "");
}

TEST(Double, RefusesWhatCublasDocumentsAsInvalid) {
  cuda::current_context();
  const cuda::Owned handle = cuda::make_owned(cuda::blas().cublasCreate_v2, cuda::blas().cublasDestroy_v2);
  const cuda::Owned memory = cuda::allocate(64);
  auto* data = static_cast<float*>(memory.get());
  const float one = 1;
  const auto status = [&](int trans_a, int m, int lda, const float* a) {
    constexpr int floats = cuda::data_types[f32];
    return cuda::blas().cublasGemmStridedBatchedEx.unchecked(
        handle.get(), trans_a, 0, m, 1, 3, &one, a, floats, lda, 0, data, floats, 3, 0, &one, data + 8, floats,
        2, 0, 1, cuda::compute_f32, cuda::default_algorithm);
  };
  EXPECT_EQ(status(0, 2, 2, data), 0);
  EXPECT_EQ(status(1, 2, 2, data), 7);
  EXPECT_EQ(status(3, 2, 3, data), 7);
  EXPECT_EQ(status(0, -1, 2, data), 7);
  EXPECT_EQ(status(0, 0, 0, data), 7);
  EXPECT_EQ(status(0, 2, 2, &one), 13);
  EXPECT_EQ(status(0, 2, 8, data), 13);
}

}  // namespace
}  // namespace tilesmith
