#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/problem/gemm.h"
#include "tuner/verify/plain_product.h"

namespace tilesmith {
namespace {

using namespace gemm;
using Complex = std::complex<double>;

// `rows` counts the stored rows of one item, and the other sizes count reals. What lies between rows stays NaN.
template <typename Real>
struct Matrix {
  Matrix(const Key& key, const InputGenerator& generator, int rows, int columns, int pitch, int stride)
      : components(reals_per_element(key)),
        items(key[batch]),
        rows(rows),
        columns(columns * components),
        pitch(key[pitch] * components),
        stride(key[stride] * components),
        buffer(generator.buffer((offset(items * rows - 1) + this->columns) * sizeof(Real))) {}

  // These take rows of all items together.
  [[nodiscard]] int64_t offset(int64_t row) const { return row / rows * stride + row % rows * pitch; }
  [[nodiscard]] Real& at(int64_t row, int64_t column) const {
    return buffer.data<Real>()[offset(row) + column];
  }
  [[nodiscard]] Complex element(int64_t item, int64_t row, int64_t column, int letter = plain) const {
    if (letter != plain) std::swap(row, column);
    const Real* first = buffer.data<Real>() + item * stride + row * pitch + column * components;
    return {first[0], components == 1 ? 0 : letter == conjugated ? -first[1] : first[1]};
  }
  void fill(const auto& value) const {
    for (int64_t row = 0; row < items * rows; ++row) std::generate_n(&at(row, 0), columns, value);
  }
  void plant(InputGenerator& generator, Real value) const {
    at(generator.below(items * rows), generator.below(columns)) = value;
  }

  int64_t components, items, rows, columns, pitch, stride;
  GuardedBuffer buffer;
};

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

template <typename Real>
void fill_right(const Matrix<Real>& b, InputGenerator& generator, int64_t depth, float scale) {
  // Long sums of integers stay below 2^24 when most of their terms are zero.
  const size_t sparsity =
      is_exact(generator.input_kind()) ? depth * b.components * b.components / (1 << 18) + 1 : 1;
  b.fill([&] {
    return sparsity == 1 || generator.below(sparsity) == 0 ? generator.refined<Real>(scale * generator.input())
                                                           : 0;
  });
  if (generator.input_kind() == TestInput::non_finite)
    b.plant(generator, std::numeric_limits<Real>::infinity());
}

void hand_over_inputs(const Key& key, TestCase& test) {
  if (key[constant] != no_constant) std::swap(test.weights, test.y);
  if (key[constant] == constant_a) std::swap(test.weights, test.x);
}

// The reference sees a complex number as two columns of the result and two terms of a sum, with alpha in B.
template <typename Real>
TestCase typed_test_case(const Problem& problem, InputGenerator& generator) {
  const Key key = problem.key;
  const Matrix<Real> a(key, generator, rows_of_a(key), columns_of_a(key), lda, stride_a);
  const Matrix<Real> b(key, generator, rows_of_b(key), columns_of_b(key), ldb, stride_b);
  const Matrix<Real> c(key, generator, key[m], key[n], ldc, stride_c);
  const int64_t components = c.components;
  const int shift = is_complex(key) ? 1 : 0;

  const auto [alpha, beta] = scalars_for(problem, generator.input_kind());
  const float scale_a = generator.scale();
  const float scale_b = generator.scale();
  a.fill([&] { return generator.refined<Real>(scale_a * generator.input()); });
  fill_right(b, generator, key[k], scale_b);
  const auto addend = [&] { return generator.refined<Real>(scale_a * scale_b * generator.weight()); };
  if (beta != 0.0) c.fill(addend);
  const GuardedBuffer bias = generator.buffer(operand_bytes(key)[Operand::bias]);
  std::ranges::generate(bias.values<Real>(), addend);
  Matrix<Real> residual = c;
  residual.buffer = generator.residual_buffer();
  if (key[residual_field] != no_residual) residual.fill(addend);
  if (generator.input_kind() == TestInput::non_finite) {
    a.plant(generator, std::numeric_limits<Real>::quiet_NaN());
    a.plant(generator, -std::numeric_limits<Real>::infinity());
  }

  const auto kept = [=](int64_t row, int64_t column) {
    return beta == 0.0 ? 0 : times(beta, c.element(row / key[m], row % key[m], column >> shift));
  };
  const auto bias_at = [=](int64_t row, int64_t column) {
    if (key[bias_axis] == no_bias) return Real{0};
    return bias.data<Real>()[key[bias_axis] == along_m ? row % key[m] * components + (column & shift) : column];
  };
  const PlainProduct product{
      .is_double = is_double(key),
      .rows = c.items * c.rows,
      .rows_per_item = key[m],
      .columns = c.columns,
      .depth = key[k] * components,
      .left =
          [=](int64_t row, std::span<double> terms) {
            const auto [item, own] = std::div(row, int64_t{key[m]});
            for (int64_t i = 0; i < std::ssize(terms); ++i)
              terms[i] = part_of(a.element(item, own, i >> shift, key[trans_a]), i & shift);
          },
      .right =
          [=](int64_t item, int64_t i, int64_t column) {
            const Complex value = times(alpha, b.element(item, i >> shift, column >> shift, key[trans_b]));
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
      .residual = residual.buffer,
      .promised_error = promised_error(problem),
      .may_give_nan_for_infinity = is_complex(key) && is_on_gpu(key)};
  TestCase test{.x = a.buffer,
                .y = b.buffer,
                .bias = bias,
                .residual = residual.buffer,
                .initial_out = c.buffer,
                .alpha = alpha,
                .beta = beta,
                .make_check = [=, input_kind = generator.input_kind()] {
                  return make_product_check(product, input_kind);
                }};
  hand_over_inputs(key, test);
  return test;
}

TestCase gemm_test_case(const Problem& problem, InputGenerator& generator) {
  return is_double(problem.key) ? typed_test_case<double>(problem, generator)
                                : typed_test_case<float>(problem, generator);
}

TestCase gemm_bin_test_case(const Problem& problem, InputGenerator& generator) {
  const Key key = problem.key;
  const Matrix<int8_t> a(key, generator, key[m], key[k], lda, stride_a);
  const Matrix<float> b(key, generator, key[k], key[n], ldb, stride_b);
  const Matrix<float> c(key, generator, key[m], key[n], ldc, stride_c);
  a.fill([&] { return std::array<int8_t, 8>{0, 0, 0, 0, 1, -1, 2, -128}[generator.below(8)]; });
  const float scale = generator.scale();
  fill_right(b, generator, key[k], scale);
  c.fill([&] { return scale * generator.weight(); });
  if (generator.input_kind() == TestInput::non_finite)
    b.plant(generator, std::numeric_limits<float>::quiet_NaN());

  const PlainProduct product{.rows = key[m],
                             .rows_per_item = key[m],
                             .columns = key[n],
                             .depth = key[k],
                             .left =
                                 [=](int64_t row, std::span<double> terms) {
                                   std::ranges::transform(std::span(&a.at(row, 0), key[k]), terms.begin(),
                                                          [](int8_t byte) { return byte == 0 ? -1 : 1; });
                                 },
                             .right = [=](int64_t, int64_t i, int64_t column) { return b.at(i, column); },
                             .row_offset = [=](int64_t row) { return c.offset(row); },
                             .addend = [=](int64_t row, int64_t column) { return c.at(row, column); }};
  TestCase test{.x = a.buffer,
                .y = b.buffer,
                .initial_out = c.buffer,
                .beta = 1,
                .make_check = [=, input_kind = generator.input_kind()] {
                  return make_product_check(product, input_kind);
                }};
  hand_over_inputs(key, test);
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
