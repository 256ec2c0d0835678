#include "tests/api/gemm_forms.h"

namespace tilesmith {
namespace {

TEST(Gemm, IsExactInEveryTypeLayoutTransposeAndBatchForm) { expect_every_gemm_exact(Context(2).get(), 150); }

TEST(Gemm, NamesAMissingScalarOrMatrixAndWritesNothing) {
  const Context context(1);
  const std::complex<float> one = 1;
  std::complex<float> out = 5;
  const std::array<const void*, 2> inputs{&one, nullptr};
  const std::array<void*, 2> outputs{&out, &out};
  const auto message = [&](const void* beta, int64_t batch) {
    EXPECT_EQ(ts_cgemm_batched(context.get(), TS_ROW_MAJOR, TS_NO_TRANS, TS_NO_TRANS, 1, 1, 1, &one,
                               inputs.data(), 1, inputs.data(), 1, beta, outputs.data(), 1, batch),
              batch < 0 ? TS_INVALID_SIZE : TS_INVALID_POINTER);
    return std::string(ts_context_error(context.get()));
  };
  EXPECT_THAT(message(nullptr, 1), HasSubstr("beta is NULL"));
  EXPECT_THAT(message(&one, 2), HasSubstr("a[1] is NULL"));
  EXPECT_THAT(message(nullptr, -1), HasSubstr("batch is -1"));
  EXPECT_EQ(out, 5.0F);
}

TEST(Gemm, ABetaOfOneLeavesAnInfinitePartToItself) {
  const std::complex<double> one = 1;
  std::complex<double> c(INFINITY, 2);
  ASSERT_EQ(ts_zgemm(Context(1).get(), TS_ROW_MAJOR, TS_NO_TRANS, TS_NO_TRANS, 1, 1, 1, &one, &one, 1, &one, 1,
                     &one, &c, 1),
            TS_OK);
  EXPECT_EQ(c, std::complex<double>(INFINITY, 2));
}

}  // namespace
}  // namespace tilesmith
