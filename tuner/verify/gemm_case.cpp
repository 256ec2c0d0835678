#include <algorithm>
#include <cmath>

#include "runtime/problem/gemm.h"
#include "tuner/verify/plain_product.h"

namespace tilesmith {
namespace {

using namespace gemm;
using Complex = std::complex<double>;

// `rows` counts the stored rows of one item, and the other sizes count reals. What lies between rows stays NaN.
struct Matrix {
  Matrix(const Key& key, Reals reals, int rows, int columns, int pitch, int stride)
      : components(reals_per_element(key)),
        items(key[batch]),
        rows(rows),
        columns(columns * components),
        pitch(key[pitch] * components),
        stride(key[stride] * components),
        reals(std::move(reals)) {}

  // These take rows of all items together.
  [[nodiscard]] int64_t offset(int64_t row) const { return row / rows * stride + row % rows * pitch; }
  [[nodiscard]] double at(int64_t row, int64_t column) const { return reals[offset(row) + column]; }
  [[nodiscard]] Complex element(int64_t item, int64_t row, int64_t column, int letter = plain) const {
    if (letter != plain) std::swap(row, column);
    const int64_t first = item * stride + row * pitch + column * components;
    return {reals[first], components == 1 ? 0 : letter == conjugated ? -reals[first + 1] : reals[first + 1]};
  }
  void fill(const auto& value) const {
    for (int64_t row = 0; row < items * rows; ++row) {
      for (int64_t i = offset(row), end = i + columns; i < end; ++i) reals.set(i, value());
    }
  }
  void plant(InputGenerator& generator, double value) const {
    const int64_t first = offset(static_cast<int64_t>(generator.below(items * rows)));
    reals.set(first + static_cast<int64_t>(generator.below(columns)), value);
  }

  int64_t components, items, rows, columns, pitch, stride;
  Reals reals;
};

// A, B and C, each in the operand that it is passed as.
std::array<Matrix, 3> matrices_of(const Key& key, const InputGenerator& generator) {
  return {{{key, generator.reals(operand_of_a(key)), rows_of_a(key), columns_of_a(key), lda, stride_a},
           {key, generator.reals(operand_of_b(key)), rows_of_b(key), columns_of_b(key), ldb, stride_b},
           {key, generator.reals(Operand::out), key[m], key[n], ldc, stride_c}}};
}

// A real scalar leaves an infinite part to itself.
Complex times(Complex scalar, Complex value) {
  return scalar.imag() == 0 ? scalar.real() * value : scalar * value;
}
double part_of(Complex value, int64_t part) { return part == 0 ? value.real() : value.imag(); }

// A kernel serves every alpha, and every beta of its kind. Each alpha's product with an input is exact.
std::pair<Complex, Complex> scalars_for(const Problem& problem, TestInput input_kind) {
  const std::array<Complex, 4> alphas{1, {0, -2}, {-2, 1}, -2};
  const bool is_real = !is_complex(problem.key) || input_kind == TestInput::non_finite;
  const Complex alpha =
      is_real && input_kind != TestInput::signed_values ? -2 : alphas[static_cast<size_t>(input_kind)];
  return {alpha, problem.key[beta_kind] != beta_other ? problem.beta : Complex(-0.5, is_real ? 0 : 0.5)};
}

void fill_right(const Matrix& b, InputGenerator& generator, int64_t depth, float scale) {
  // Long sums of integers stay below 2^24 when most of their terms are zero.
  const size_t sparsity =
      is_exact(generator.input_kind()) ? depth * b.components * b.components / (1 << 18) + 1 : 1;
  b.fill([&] {
    return sparsity == 1 || generator.below(sparsity) == 0 ? generator.refined(scale * generator.input()) : 0;
  });
  if (generator.input_kind() == TestInput::non_finite) b.plant(generator, HUGE_VAL);
}

void hand_over_inputs(const Key& key, const Matrix& a, const Matrix& b, TestCase& test) {
  test.factor(operand_of_a(key)) = a.reals.buffer();
  test.factor(operand_of_b(key)) = b.reals.buffer();
}

// The reference sees a complex number as two columns of the result and two terms of a sum, with alpha in B.
TestCase gemm_test_case(const Problem& problem, InputGenerator& generator) {
  const Key key = problem.key;
  const auto [a, b, c] = matrices_of(key, generator);
  const int64_t components = c.components;
  const int shift = is_complex(key) ? 1 : 0;

  const auto [alpha, beta] = scalars_for(problem, generator.input_kind());
  const float scale_a = generator.scale();
  const float scale_b = generator.scale();
  a.fill([&] { return generator.refined(scale_a * generator.input()); });
  fill_right(b, generator, key[k], scale_b);
  const auto addend = [&] { return generator.refined(scale_a * scale_b * generator.weight()); };
  if (beta != 0.0) c.fill(addend);
  const Reals bias = generator.reals(Operand::bias);
  for (int64_t i = 0; i < bias.size(); ++i) bias.set(i, addend());
  Matrix residual = c;
  residual.reals = generator.residual();
  if (key[residual_field] != no_residual) residual.fill(addend);
  if (generator.input_kind() == TestInput::non_finite) {
    a.plant(generator, NAN);
    a.plant(generator, -HUGE_VAL);
  }

  const auto kept = [=](int64_t row, int64_t column) {
    return beta == 0.0 ? 0 : times(beta, c.element(row / key[m], row % key[m], column >> shift));
  };
  const auto bias_at = [=](int64_t row, int64_t column) {
    if (key[bias_axis] == no_bias) return 0.0;
    return bias[key[bias_axis] == along_m ? row % key[m] * components + (column & shift) : column];
  };
  const PlainProduct product{
      .out_type = out_type(key),
      .rows = c.items * c.rows,
      .rows_per_item = key[m],
      .columns = c.columns,
      .depth = key[k] * components,
      .left =
          [=](int64_t row, std::span<double> terms) {
            const auto [item, own] = std::div(row, int64_t{key[m]});
            for (int64_t i = 0; i < std::ssize(terms); ++i)
              terms[i] = part_of(a.element(item, own, i >> shift, letter_a(key)), i & shift);
          },
      .right =
          [=](int64_t item, int64_t i, int64_t column) {
            const Complex value = times(alpha, b.element(item, i >> shift, column >> shift, letter_b(key)));
            return part_of((i & shift) == 0 ? value : Complex(-value.imag(), value.real()), column & shift);
          },
      .row_offset = [=](int64_t row) { return c.offset(row); },
      .addend =
          [=](int64_t row, int64_t column) {
            return part_of(kept(row, column), column & shift) + bias_at(row, column);
          },
      .addend_size =
          [=](int64_t row, int64_t column) {
            const Complex value = kept(row, column);
            return std::abs(value.real()) + std::abs(value.imag()) + std::abs(bias_at(row, column));
          },
      .epilogue = PlainEpilogue(problem),
      .residual = residual.reals,
      .promised_error = promised_error(problem),
      .may_truncate = may_truncate(key),
      .may_give_nan_for_infinity = is_complex(key) && is_on_gpu(key)};
  TestCase test{.bias = bias.buffer(),
                .residual = residual.reals.buffer(),
                .initial_out = c.reals.buffer(),
                .alpha = alpha,
                .beta = beta,
                .make_check = [=, input_kind = generator.input_kind()] {
                  return make_product_check(product, input_kind);
                }};
  hand_over_inputs(key, a, b, test);
  return test;
}

TestCase gemm_bin_test_case(const Problem& problem, InputGenerator& generator) {
  const Key key = problem.key;
  const auto [a, b, c] = matrices_of(key, generator);
  a.fill([&] { return std::array<int8_t, 8>{0, 0, 0, 0, 1, -1, 2, -128}[generator.below(8)]; });
  const float scale = generator.scale();
  fill_right(b, generator, key[k], scale);
  c.fill([&] { return scale * generator.weight(); });
  if (generator.input_kind() == TestInput::non_finite) b.plant(generator, NAN);

  const PlainProduct product{.rows = key[m],
                             .rows_per_item = key[m],
                             .columns = key[n],
                             .depth = key[k],
                             .left =
                                 [=](int64_t row, std::span<double> terms) {
                                   for (int64_t i = 0; i < key[k]; ++i) terms[i] = a.at(row, i) == 0 ? -1 : 1;
                                 },
                             .right = [=](int64_t, int64_t i, int64_t column) { return b.at(i, column); },
                             .row_offset = [=](int64_t row) { return c.offset(row); },
                             .addend = [=](int64_t row, int64_t column) { return c.at(row, column); }};
  TestCase test{
      .initial_out = c.reals.buffer(), .beta = 1, .make_check = [=, input_kind = generator.input_kind()] {
        return make_product_check(product, input_kind);
      }};
  hand_over_inputs(key, a, b, test);
  return test;
}

}  // namespace

namespace gemm {
extern const Tester tester{gemm_test_case, Accuracy::fast};
}

namespace gemm_bin {
extern const Tester tester{gemm_bin_test_case};
}

}  // namespace tilesmith
