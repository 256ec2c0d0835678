// The checks must notice a single wrong element, also in a result too large to know whole.
#include <bit>

#include "runtime/problem/gemm.h"
#include "tests/support.h"
#include "tuner/measure/built_library.h"
#include "tuner/verify/test_case.h"

namespace tilesmith {
namespace {

std::vector<float> product_of(const Key& key, const TestCase& test) {
  using namespace gemm;
  std::vector<float> out(test.initial_out.values().begin(), test.initial_out.values().end());
  for (int row = 0; row < key[m]; ++row) {
    for (int column = 0; column < key[n]; ++column) {
      const float* a = test.x.data() + row * key[k];
      out[row * key[ldc] + column] = static_cast<float>(test.alpha.real()) *
                                     std::inner_product(a, a + key[k], test.y.data() + column * key[k], 0.0F);
    }
  }
  return out;
}

auto float_check(const TestCase& test) {
  return [check = test.make_check()](const std::vector<float>& out, bool is_ordinary) {
    return check(std::as_bytes(std::span(out)), is_ordinary);
  };
}

TEST(Verification, NoticesOneWrongElementAnywhere) {
  for (const char* text : {"gemm m=20 n=9 k=30 trans=nt", "gemm m=4200 n=1000 k=3 trans=nt"}) {
    const Problem problem = parse_problem(text);
    for (const TestInput input_kind : {TestInput::signed_values, TestInput::integers}) {
      const TestCase test = make_test_case(problem, input_kind);
      const auto check = float_check(test);
      std::vector<float> out = product_of(problem.key, test);
      EXPECT_LT(check(out, true), 2e-6);
      const float step = 0.05F * std::ranges::max(out);
      for (size_t i = 0; i < out.size(); i += out.size() / 40 + 1) {
        const float right = std::exchange(out[i], out[i] + step);
        EXPECT_THROW(check(out, true), WrongResult) << text << " at " << i;
        out[i] = right;
      }
    }
  }
}

TEST(Verification, NoticesOneWrongOutputOfAttentionWhoseQueriesRepeat) {
  const Problem problem = parse_problem("attention queries=3000 keys=2000 depth=16 mask=keys ldout=17");
  const TestCase test = make_test_case(problem, TestInput::signed_values);
  const PlacedCase placed(problem.key, test, test.initial_out);
  BuiltLibrary(BINARY_DIR "/tests/generic/lib/libtilesmith.so").plan(problem, problem, test, placed).run();
  std::vector<float> out(test.initial_out.values().begin(), test.initial_out.values().end());
  const auto check = float_check(test);
  EXPECT_LT(check(out, true), 1e-4);
  const float step = 0.01F * std::abs(std::ranges::max(std::span(out).first(16), {}, fabsf));
  for (const int i : {0, 16, 2500 * 17 + 3, 2999 * 17 + 15}) {  // The second is in a gap.
    const float right = std::exchange(out[i], i == 16 ? 0 : out[i] + step);
    EXPECT_THROW(check(out, true), WrongResult) << i;
    out[i] = right;
  }
}

// The sums of row-major A and B', with `change` made to each before it is rounded, and to its first half.
bool accepts_bf16(TestInput input_kind, float (*change)(float), float (*change_half)(float)) {
  const TestCase test = make_test_case(parse_problem("gemm m=30 n=30 k=4000 trans=nt type=bf16"), input_kind);
  std::vector<BFloat16> out;
  for (int i = 0; i < 30 * 30; ++i) {
    const BFloat16* a = test.x.data<BFloat16>() + i / 30 * 4000;
    const BFloat16* b = test.y.data<BFloat16>() + i % 30 * 4000;
    const float half = change_half(std::inner_product(a, a + 2000, b, 0.0F));
    out.emplace_back(
        change(static_cast<float>(test.alpha.real()) * std::inner_product(a + 2000, a + 4000, b + 2000, half)));
  }
  try {
    return test.make_check()(std::as_bytes(std::span(out)), true) < 1e-5;
  } catch (const WrongResult&) {
    return false;
  }
}

TEST(Verification, AllowsA16BitOutputOneRoundingToTheNearest) {
  const auto kept = [](float sum) { return sum; };
  const auto rounded = [](float sum) -> float { return BFloat16(sum); };
  const auto truncated = [](float sum) {
    return std::bit_cast<float>(std::bit_cast<uint32_t>(sum) & 0xFFFF0000);
  };
  const auto tie_away = [](float sum) { return sum * (1 + 0x1p-20F); };
  for (const TestInput input_kind : {TestInput::signed_values, TestInput::integers}) {
    EXPECT_TRUE(accepts_bf16(input_kind, kept, kept));
    EXPECT_FALSE(accepts_bf16(input_kind, truncated, kept));
  }
  EXPECT_FALSE(accepts_bf16(TestInput::signed_values, kept, rounded));
  EXPECT_FALSE(accepts_bf16(TestInput::integers, tie_away, kept));
}

TEST(Verification, NoticesALostNanAndAWriteBetweenRows) {
  const Problem problem = parse_problem("gemm m=20 n=9 k=30 trans=nt ldc=10");
  const TestCase test = make_test_case(problem, TestInput::non_finite);
  const auto check = float_check(test);
  std::vector<float> out = product_of(problem.key, test);
  EXPECT_EQ(check(out, true), 0);
  std::vector<float> overrun = out;
  overrun[9] = 0;
  EXPECT_THROW(check(overrun, true), WrongResult);
  for (size_t i = 0; i < out.size(); ++i) out[i] = i % 10 != 9 && std::isnan(out[i]) ? 0 : out[i];
  EXPECT_THROW(check(out, true), WrongResult);
}

TEST(Verification, NoticesAWrongRowUnderAnActivation) {
  const Problem problem = parse_problem("gemm m=4200 n=1000 k=3 trans=nt act=relu");
  const TestCase test = make_test_case(problem, TestInput::integers);
  const auto check = float_check(test);
  std::vector<float> out = product_of(problem.key, test);
  EXPECT_THROW(check(out, true), WrongResult);
  for (float& value : out) value = std::max(value, 0.0F);
  EXPECT_EQ(check(out, true), 0);
  for (int row = 2000; row < 2060; ++row) {
    std::vector<float> wrong = out;
    std::fill_n(&wrong[row * 1000], 1000, 0.5F);
    EXPECT_THROW(check(wrong, true), WrongResult) << row;
  }
}

TEST(Verification, NoticesSinglePrecisionAndALostConjugateInComplexDoubles) {
  using Complex = std::complex<double>;
  const TestCase test =
      make_test_case(parse_problem("gemm m=1 n=1 k=30 type=c64 trans=nc"), TestInput::non_negative);
  const auto check = [whole = test.make_check()](Complex out) {
    return whole(std::as_bytes(std::span(&out, 1)), true);
  };
  const auto sum = [&](const auto& of_b) {
    Complex total = 0;
    for (int i = 0; i < 30; ++i) total += test.x.data<Complex>()[i] * of_b(test.y.data<Complex>()[i]);
    return test.alpha * total;
  };
  EXPECT_LT(check(sum([](Complex b) { return std::conj(b); })), 1e-14);
  EXPECT_THROW(check(sum([](Complex b) { return b; })), WrongResult);
  EXPECT_THROW(check(sum([](Complex b) { return Complex(std::complex<float>(std::conj(b))); })), WrongResult);
}

// By substitution, for a dense, upper and non-unit matrix.
std::vector<float> inverse_of(const TestCase& test, size_t n) {
  std::vector<float> out(test.initial_out.values().begin(), test.initial_out.values().end());
  for (size_t j = 0; j < n; ++j) {
    const float* a = test.x.data() + j * n;
    std::vector<float> column(n);
    column[j] = 1;
    for (size_t k = 0; k < j; ++k) {
      for (size_t row = 0; row <= k; ++row) column[row] -= out[k * n + row] * a[k];
    }
    for (size_t row = 0; row < (test.is_in_place ? j + 1 : n); ++row)
      out[j * n + row] = row > j ? 0 : column[row] / a[j];
  }
  return out;
}

TEST(Verification, NoticesOneWrongElementOfAnInverseOrBesideIt) {
  for (const auto& [n, input_kind] : {std::pair(9, TestInput::signed_values),
                                      {9, TestInput::non_negative},
                                      {9, TestInput::integers},
                                      {330, TestInput::integers}}) {
    const TestCase test = make_test_case(parse_problem(fmt::format("trtri n={} uplo=upper", n)), input_kind);
    const auto check = float_check(test);
    std::vector<float> out = inverse_of(test, n);
    EXPECT_LT(check(out, true), 1e-6);
    for (size_t i = 0; i < out.size(); i += out.size() / 82 + 1) {
      const float right = std::exchange(out[i], std::isnormal(out[i]) ? out[i] * 1.01F : 1e-3F);
      EXPECT_THROW(check(out, true), WrongResult) << n << " at " << i;
      out[i] = right;
    }
  }
}

TEST(Verification, LapacksTestAloneNoticesAnInverseThatLostPrecision) {
  const TestCase test = make_test_case(parse_problem("trtri n=9 uplo=upper"), TestInput::signed_values);
  std::vector<float> out = inverse_of(test, 9);
  EXPECT_LT(float_check(test)(out, false), 1e-6);
  for (float& value : out) value *= 1.001F;
  EXPECT_THROW(float_check(test)(out, false), WrongResult);
}

TEST(Verification, GuardPagesFault) {
  const auto poke = [](const GuardedBuffer& buffer, int index) {
    static_cast<volatile float*>(buffer.data())[index] = 0;
  };
  poke(GuardedBuffer::before_guard(12), 2);
  EXPECT_DEATH(poke(GuardedBuffer::before_guard(12), 3), "");
  EXPECT_DEATH(poke(GuardedBuffer::after_guard(12), -1), "");
}

}  // namespace
}  // namespace tilesmith
