#include <sys/mman.h>

#include "tests/api/trtri_forms.h"

namespace tilesmith {
namespace {

using testing::ElementsAre;

class Trtri : public testing::Test {
 protected:
  Context context{2};
};

TEST_F(Trtri, IsRightInEveryTypeAndForm) { expect_every_trtri_right(context.get(), 120, on_cpu); }

TEST_F(Trtri, ThreadsShareALargeMatrixOrALongBatch) {
  for (const char* text :
       {"trtri n=777", "trtri n=401 type=c64 uplo=upper batch=2 diag=unit", "trtri n=5 batch=20001"})
    expect_right_inverses(Context(3).get(), parse_problem(text));
}

TEST_F(Trtri, OutOfPlaceFillsTheWholeSquareAndInPlaceOnlyTheTriangle) {
  std::array<float, 5> a{2, 6, 99, NAN, 4};
  std::array<float, 4> inverse{NAN, NAN, NAN, NAN};
  ASSERT_EQ(ts_strtri(context.get(), TS_LOWER, TS_NON_UNIT, 2, a.data(), 3, inverse.data(), 2), TS_OK);
  EXPECT_THAT(inverse, ElementsAre(0.5, -0.75, 0, 0.25));
  a = {7, 8, 99, 3, 9};
  ASSERT_EQ(ts_strtri(context.get(), TS_UPPER, TS_UNIT, 2, a.data(), 3, inverse.data(), 2), TS_OK);
  EXPECT_THAT(inverse, ElementsAre(1, 0, -3, 1));
  ASSERT_EQ(ts_strtri(context.get(), TS_UPPER, TS_UNIT, 2, a.data(), 3, a.data(), 3), TS_OK);
  EXPECT_THAT(a, ElementsAre(7, 8, 99, -3, 9));
}

TEST_F(Trtri, ASingularMatrixIsNamedAndLeftOutAndTheOthersAreInverted) {
  const std::array<double, 12> a{2, 0, 0, 4, 1, 5, 0, 0, 0, 1, 0, 0};
  std::vector<double> inverses(12, 7);
  EXPECT_EQ(ts_dtrtri_strided_batched(context.get(), TS_LOWER, TS_NON_UNIT, 2, a.data(), 2, 4, inverses.data(),
                                      2, 4, 3),
            TS_SINGULAR);
  EXPECT_THAT(ts_context_error(context.get()),
              HasSubstr("matrix 1 is singular: its diagonal has a zero at index 1"));
  EXPECT_THAT(inverses, ElementsAre(0.5, 0, 0, 0.25, 7, 7, 7, 7, 7, 7, 7, 7));
  EXPECT_EQ(ts_dtrtri(context.get(), TS_LOWER, TS_UNIT, 2, &a[8], 2, inverses.data(), 2), TS_OK);
}

TEST_F(Trtri, AComplexDiagonalMayBeAsLargeOrSmallAsARealOne) {
  for (const float size : {1e-37F, 1e-25F, 1e25F, 1e37F}) {
    std::complex<float> value(3 * size, -4 * size);
    ASSERT_EQ(ts_ctrtri(context.get(), TS_LOWER, TS_NON_UNIT, 1, &value, 1, &value, 1), TS_OK);
    EXPECT_NEAR(value.real() * size, 0.12, 1e-6) << size;
    EXPECT_NEAR(value.imag() * size, 0.16, 1e-6) << size;
  }
}

TEST_F(Trtri, TheInverseOfAComplexInfinityIsZero) {
  std::array<std::complex<double>, 4> a{2, 0, 1, {3, -INFINITY}};
  ASSERT_EQ(ts_ztrtri(context.get(), TS_UPPER, TS_NON_UNIT, 2, a.data(), 2, a.data(), 2), TS_OK);
  EXPECT_THAT(a, ElementsAre(0.5, 0.0, 0.0, 0.0));
  std::complex<float> single(INFINITY, INFINITY);
  ASSERT_EQ(ts_ctrtri(context.get(), TS_UPPER, TS_NON_UNIT, 1, &single, 1, &single, 1), TS_OK);
  EXPECT_EQ(single, 0.0F);
}

TEST_F(Trtri, AListMayMixMatricesInPlaceAndOutOfPlace) {
  std::array<std::array<float, 4>, 3> all{{{2, 6, 9, 4}, {2, 6, 9, 4}, {7, 7, 7, 7}}};
  const std::array inputs{all[0].data(), all[1].data()};
  const std::array outputs{all[0].data(), all[2].data()};
  ASSERT_EQ(ts_strtri_batched(context.get(), TS_LOWER, TS_NON_UNIT, 2, inputs.data(), 2, outputs.data(), 2, 2),
            TS_OK);
  EXPECT_THAT(all, ElementsAre(ElementsAre(0.5, -0.75, 9, 0.25), ElementsAre(2, 6, 9, 4),
                               ElementsAre(0.5, -0.75, 0, 0.25)));
}

TEST_F(Trtri, ColumnsAndMatricesMayLieGigabytesApart) {
  constexpr int64_t pitch = int64_t{1} << 30;
  constexpr size_t bytes = 3 * pitch * sizeof(double);
  auto* far = static_cast<double*>(
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  ASSERT_NE(far, MAP_FAILED);
  far[0] = far[pitch + 1] = far[2 * pitch + 2] = 2;
  far[2 * pitch] = 8;
  std::vector<double> near(9);
  ASSERT_EQ(ts_dtrtri(context.get(), TS_UPPER, TS_NON_UNIT, 3, far, pitch, near.data(), 3), TS_OK);
  EXPECT_THAT(near, ElementsAre(0.5, 0, 0, 0, 0.5, 0, -2, 0, 0.5));
  ASSERT_EQ(
      ts_dtrtri_strided_batched(context.get(), TS_UPPER, TS_NON_UNIT, 1, near.data(), 1, 4, far, 1, pitch, 3),
      TS_OK);
  EXPECT_THAT((std::array{far[0], far[pitch], far[2 * pitch]}), ElementsAre(2, 2, 2));
  const std::array list{far, far + 8};
  far[8] = far[pitch + 9] = 4;
  ASSERT_EQ(
      ts_dtrtri_batched(context.get(), TS_LOWER, TS_NON_UNIT, 2, list.data(), pitch, list.data(), pitch, 2),
      TS_OK);
  EXPECT_THAT((std::array{far[0], far[pitch + 1], far[8], far[pitch + 9]}), ElementsAre(0.5, 0.5, 0.25, 0.25));
  munmap(far, bytes);
}

TEST_F(Trtri, APlanRunsInPlaceWhereItsLayoutsAgree) {
  std::array<float, 2> a{2, 4};
  const ts_args args{.x = a.data(), .out = a.data()};
  ASSERT_EQ(ts_plan_run(context.get(), Plan(context, "trtri n=1 batch=2").get(), &args), TS_OK);
  EXPECT_THAT(a, ElementsAre(0.5, 0.25));
  EXPECT_EQ(ts_plan_run(context.get(), Plan(context, "trtri n=1 batch=2 stride_a=0").get(), &args),
            TS_INVALID_SIZE);
  EXPECT_THAT(ts_context_error(context.get()), HasSubstr("in place, stride_inv must equal stride_a"));
}

// Every argument starts out bad, and they are mended in the documented order.
TEST_F(Trtri, ChecksItsArgumentsInOrder) {
  std::array<float, 6> matrix{1, 2, 3, 4, 5, 6};
  std::array<float*, 1> hollow{};
  const std::array<float*, 1> list{matrix.data()};
  ts_context* used = nullptr;
  auto uplo = static_cast<ts_uplo>(0);  // NOLINT(clang-analyzer-optin.core.EnumCastOutOfRange)
  auto diag = static_cast<ts_diag>(0);  // NOLINT(clang-analyzer-optin.core.EnumCastOutOfRange)
  int64_t n = -1;
  int64_t lda = 1;
  int64_t ldinv = 1;
  int64_t batch = -1;
  float* const* a = nullptr;
  float* const* inverses = nullptr;
  const std::vector<std::tuple<ts_status, std::string, std::function<void()>>> steps{
      {TS_INVALID_CONTEXT, "context is NULL", [&] { used = context.get(); }},
      {TS_INVALID_ARGUMENT, "uplo is 0", [&] { uplo = TS_LOWER; }},
      {TS_INVALID_ARGUMENT, "diag is 0", [&] { diag = TS_UNIT; }},
      {TS_INVALID_SIZE, "n is -1", [&] { n = 2; }},
      {TS_INVALID_SIZE, "lda is 1", [&] { lda = 2; }},
      {TS_INVALID_SIZE, "ldinv is 1", [&] { ldinv = 3; }},
      {TS_INVALID_SIZE, "batch is -1", [&] { batch = 0; }},
      {TS_OK, "", [&] { batch = 1; }},
      {TS_INVALID_POINTER, "a is NULL", [&] { a = hollow.data(); }},
      {TS_INVALID_POINTER, "a[0] is NULL", [&] { hollow = list; }},
      {TS_INVALID_POINTER, "inv is NULL", [&] { inverses = list.data(); }},
      {TS_INVALID_SIZE, "in place, ldinv must equal lda", [] {}}};
  for (const auto& [status, message, mend] : steps) {
    EXPECT_EQ(ts_strtri_batched(used, uplo, diag, n, a, lda, inverses, ldinv, batch), status) << message;
    EXPECT_THAT(ts_context_error(used), HasSubstr(message));
    mend();
  }
  EXPECT_THAT(matrix, ElementsAre(1, 2, 3, 4, 5, 6));
}

}  // namespace
}  // namespace tilesmith
