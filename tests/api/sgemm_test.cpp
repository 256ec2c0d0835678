#include <sys/mman.h>

#include <filesystem>

#include "tests/api/context.h"

namespace tilesmith {
namespace {

using testing::ElementsAre;
constexpr float nan = std::numeric_limits<float>::quiet_NaN();

TEST(Sgemm, FollowsTheRulesForZeroScalarsAndSizes) {
  const Context context(1);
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
  const Context context(1);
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
  EXPECT_EQ(multiply(1, 2), TS_INVALID_SIZE);
  EXPECT_THAT(ts_context_error(context.get()), HasSubstr("stride_c=2"));
}

TEST(Sgemm, NamesABadArgumentAndWritesNothing) {
  const Context context(1);
  std::array<float, 4> data{1, 2, 3, 4};
  const auto message = [&](int64_t m, int64_t lda, const float* a, ts_status status) {
    EXPECT_EQ(ts_sgemm(context.get(), TS_COL_MAJOR, TS_NO_TRANS, TS_NO_TRANS, m, 1, 1, 1, a, lda, data.data(),
                       1, 0, data.data(), 2),
              status);
    return std::string(ts_context_error(context.get()));
  };
  EXPECT_THAT(message(-1, 2, data.data(), TS_INVALID_SIZE), HasSubstr("m is -1"));
  EXPECT_THAT(message(2, 1, data.data(), TS_INVALID_SIZE), HasSubstr("lda is 1"));
  EXPECT_THAT(message(2, 2, nullptr, TS_INVALID_POINTER), HasSubstr("a is NULL"));
  EXPECT_THAT(message(int64_t{1} << 32, 2, data.data(), TS_UNSUPPORTED), HasSubstr("past the limit"));
  EXPECT_THAT(data, ElementsAre(1, 2, 3, 4));
}

TEST(Sgemm, ARememberedCallIsToldFromOneThatDiffersInAnything) {
  const Context context(1);
  const std::array<float, 6> a{1, 2, 3, 4, 5, 6};
  const auto result = [&](ts_layout layout, ts_transpose trans, int64_t lda, float beta) {
    std::vector<float> c(4, 1);
    const ts_status status = ts_sgemm(context.get(), layout, trans, TS_NO_TRANS, 2, 2, 2, 1, a.data(), lda,
                                      a.data(), 2, beta, c.data(), 2);
    return status == TS_OK ? c : std::vector<float>();
  };
  for (const int threads : {1, 1, 2}) {
    ts_context_set_threads(context.get(), threads);
    EXPECT_THAT(result(TS_ROW_MAJOR, TS_NO_TRANS, 2, 0), ElementsAre(7, 10, 15, 22));
    EXPECT_THAT(result(TS_ROW_MAJOR, TS_NO_TRANS, 2, 2), ElementsAre(9, 12, 17, 24));
    EXPECT_THAT(result(TS_ROW_MAJOR, TS_NO_TRANS, 2, 3), ElementsAre(10, 13, 18, 25));
    EXPECT_THAT(result(TS_ROW_MAJOR, TS_NO_TRANS, 3, 0), ElementsAre(7, 10, 19, 28));
    EXPECT_THAT(result(TS_COL_MAJOR, TS_NO_TRANS, 3, 0), ElementsAre(9, 12, 19, 26));
    EXPECT_THAT(result(TS_ROW_MAJOR, TS_TRANS, 2, 0), ElementsAre(10, 14, 14, 20));
    EXPECT_THAT(result(TS_ROW_MAJOR, TS_NO_TRANS, 1, 0), ElementsAre());
  }
}

TEST(Sgemm, ASplitSumHasEachTermOnce) {
  const Context context(2);
  const std::vector<float> ones(size_t{64} * 20000, 1);
  std::vector<float> c(size_t{7} * 64);
  // Just past a round number, the last part is shorter by a whole block.
  for (const int k : {8192, 8193, 16383, 16385, 16386, 16447, 19999}) {
    ASSERT_EQ(ts_sgemm(context.get(), TS_ROW_MAJOR, TS_NO_TRANS, TS_NO_TRANS, 7, 64, k, 1, ones.data(), k,
                       ones.data(), 64, 0, c.data(), 64),
              TS_OK);
    ASSERT_THAT(c, testing::Each(static_cast<float>(k)));
  }
}

TEST(Sgemm, ATinyBatchWakesNoThread) {
  const auto count_threads = [] {
    std::array<float, 16> values{};
    ts_sgemm_strided_batched(Context(8).get(), TS_ROW_MAJOR, TS_NO_TRANS, TS_NO_TRANS, 2, 2, 2, 1,
                             values.data(), 2, 4, values.data(), 2, 4, 0, &values[8], 2, 4, 2);
    _exit(static_cast<int>(std::distance(std::filesystem::directory_iterator("/proc/self/task"), {})));
  };
  EXPECT_EXIT(count_threads(), testing::ExitedWithCode(1), "");
}

TEST(Sgemm, ALongSumIsTheSameOnAnyThreads) {
  constexpr int k = 50000;
  std::vector<float> a(size_t{k} * 20);
  for (size_t i = 0; i < a.size(); ++i) a[i] = std::sin(static_cast<float>(i));
  const auto result = [&](int threads) {
    std::vector<float> c(400);
    EXPECT_EQ(ts_sgemm(Context(threads).get(), TS_ROW_MAJOR, TS_TRANS, TS_NO_TRANS, 20, 20, k, 1, a.data(), 20,
                       a.data(), 20, 0, c.data(), 20),
              TS_OK);
    return c;
  };
  for (const int threads : {2, 3, 7}) EXPECT_EQ(result(threads), result(1));
}

TEST(GemmBin, AddsOrSubtractsEachRow) {
  const Context context(1);
  const std::array<char, 5> a{0, 9, 0, 1, 0};
  const std::array<float, 2> b{1, 10};
  std::array<float, 2> c{100, 200};
  ASSERT_EQ(ts_gemm_bin(context.get(), 2, 1, 2, a.data(), 3, b.data(), 1, c.data(), 1), TS_OK);
  ASSERT_EQ(ts_gemm_bin(context.get(), 2, 1, 0, nullptr, 3, nullptr, 1, c.data(), 1), TS_OK);
  EXPECT_THAT(c, ElementsAre(109, 191));
  EXPECT_EQ(ts_gemm_bin(context.get(), 2, 1, 2, a.data(), 1, b.data(), 1, c.data(), 1), TS_INVALID_SIZE);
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
  const Context context(1);
  // The first has a tuned kernel.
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
