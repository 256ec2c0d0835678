#include <sys/mman.h>

#include <numeric>
#include <random>

#include "tests/api/context.h"

namespace tilesmith {
namespace {

using testing::ElementsAre;
constexpr float nan = std::numeric_limits<float>::quiet_NaN();

// A matrix of small integers with a gap after each stored line.
struct Matrix {
  Matrix(int rows, int columns, bool by_rows, std::mt19937& random)
      : by_rows(by_rows), pitch((by_rows ? columns : rows) + 1), values(pitch * (by_rows ? rows : columns)) {
    std::ranges::generate(values, [&] { return static_cast<float>(random() % 7) - 3; });
  }
  float& at(int row, int column) { return values[by_rows ? row * pitch + column : column * pitch + row]; }

  bool by_rows;
  int pitch;
  std::vector<float> values;
};

TEST(Sgemm, IsExactInBothLayoutsAndEveryTranspose) {
  const Context context = make_context(2);
  std::mt19937 random(1);
  for (int form = 0; form < 80; ++form) {
    const bool row_major = (form & 1) != 0;
    const bool trans_a = (form & 2) != 0;
    const bool trans_b = (form & 4) != 0;
    const auto size = [&] { return 1 + static_cast<int>(random() % (form < 64 ? 33 : 150)); };
    const int m = size();
    const int n = size();
    const int k = size();
    const auto beta = static_cast<float>(form % 3);
    Matrix a(m, k, row_major != trans_a, random);
    Matrix b(k, n, row_major != trans_b, random);
    Matrix c(m, n, row_major, random);
    Matrix expected = c;
    for (int i = 0; i < m * n; ++i) {
      float& sum = expected.at(i / n, i % n) *= beta;
      for (int term = 0; term < k; ++term) sum -= a.at(i / n, term) * b.at(term, i % n);
    }
    ASSERT_EQ(ts_sgemm(context.get(), row_major ? TS_ROW_MAJOR : TS_COL_MAJOR, trans_a ? TS_TRANS : TS_NO_TRANS,
                       trans_b ? TS_CONJ_TRANS : TS_NO_TRANS, m, n, k, -1, a.values.data(), a.pitch,
                       b.values.data(), b.pitch, beta, c.values.data(), c.pitch),
              TS_OK);
    ASSERT_EQ(c.values, expected.values) << "form " << form;
  }
}

TEST(Sgemm, FollowsTheRulesForZeroScalarsAndSizes) {
  const Context context = make_context(1);
  const auto result = [&](int m, int k, float alpha, const float* a, float beta, std::vector<float> c) {
    EXPECT_EQ(ts_sgemm(context.get(), TS_ROW_MAJOR, TS_NO_TRANS, TS_NO_TRANS, m, 1, k, alpha, a, 1, a, 1, beta,
                       c.data(), 2),
              TS_OK);
    return c;
  };
  const std::array<float, 2> a{2, 3};
  EXPECT_THAT(result(2, 1, 1, a.data(), 0, {nan, 7, nan}), ElementsAre(4, 7, 6));
  EXPECT_THAT(result(2, 1, 0, nullptr, 0, {nan, 7, nan}), ElementsAre(0, 7, 0));
  EXPECT_THAT(result(2, 0, nan, nullptr, 2, {1, 7, 3}), ElementsAre(2, 7, 6));
  EXPECT_THAT(result(0, 1, 1, nullptr, 0, {1, 7, 3}), ElementsAre(1, 7, 3));
}

TEST(Sgemm, TakesBatchesWithSharedInputsAndOutputsSideBySide) {
  const Context context = make_context(1);
  const std::array<float, 2> a{2, 3};
  const std::array<float, 2> b{10, 100};
  std::vector<float> c(4, 1);
  const auto multiply = [&](float alpha, int64_t stride_c) {
    return ts_sgemm_strided_batched(context.get(), TS_ROW_MAJOR, TS_NO_TRANS, TS_NO_TRANS, 2, 1, 1, alpha,
                                    a.data(), 1, 0, b.data(), 1, 1, 2, c.data(), 2, stride_c, 2);
  };
  ASSERT_EQ(multiply(1, 1), TS_OK);
  EXPECT_THAT(c, ElementsAre(22, 202, 32, 302));
  ASSERT_EQ(multiply(0, 1), TS_OK);
  EXPECT_THAT(c, ElementsAre(44, 404, 64, 604));
  EXPECT_EQ(multiply(1, 2), TS_INVALID_ARGUMENT);
  EXPECT_THAT(ts_context_error(context.get()), HasSubstr("stride_c=2"));
}

TEST(Sgemm, NamesABadArgumentAndWritesNothing) {
  const Context context = make_context(1);
  std::array<float, 4> data{1, 2, 3, 4};
  const auto message = [&](int64_t m, int64_t lda, const float* a, ts_status status) {
    EXPECT_EQ(ts_sgemm(context.get(), TS_COL_MAJOR, TS_NO_TRANS, TS_NO_TRANS, m, 1, 1, 1, a, lda, data.data(),
                       1, 0, data.data(), 2),
              status);
    return std::string(ts_context_error(context.get()));
  };
  EXPECT_THAT(message(-1, 2, data.data(), TS_INVALID_ARGUMENT), HasSubstr("m is -1"));
  EXPECT_THAT(message(2, 1, data.data(), TS_INVALID_ARGUMENT), HasSubstr("lda is 1"));
  EXPECT_THAT(message(2, 2, nullptr, TS_INVALID_ARGUMENT), HasSubstr("a is NULL"));
  EXPECT_THAT(message(int64_t{1} << 32, 2, data.data(), TS_UNSUPPORTED), HasSubstr("past the limit"));
  EXPECT_THAT(data, ElementsAre(1, 2, 3, 4));
}

TEST(Sgemm, ReachesOffsetsPastThirtyTwoBits) {
  constexpr int64_t side = 9;
  constexpr int64_t pitch = int64_t{1} << 30;
  constexpr size_t bytes = side * pitch * sizeof(float);
  void* mapping =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(mapping, MAP_FAILED);
  auto* a = static_cast<float*>(mapping);
  float* c = a + 100;
  for (int64_t i = 0; i < side; ++i) a[i * pitch + i] = static_cast<float>(i);
  const Context context = make_context(1);
  for (const ts_transpose trans : {TS_NO_TRANS, TS_TRANS}) {
    ASSERT_EQ(ts_sgemm(context.get(), TS_ROW_MAJOR, trans, trans, side, side, side, 1, a, pitch, a, pitch, 1, c,
                       pitch),
              TS_OK);
  }
  for (int64_t i = 0; i < side; ++i) EXPECT_EQ(c[i * pitch + i], 2 * i * i);
  munmap(mapping, bytes);
}

}  // namespace
}  // namespace tilesmith
