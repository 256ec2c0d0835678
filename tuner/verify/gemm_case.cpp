#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/problem/gemm.h"
#include "tuner/verify/plain_product.h"

namespace tilesmith {
namespace {

using namespace gemm;

// `rows` counts the stored rows of one item. What lies between rows stays NaN.
struct Matrix {
  GuardedBuffer buffer;
  int64_t items, rows, columns, pitch, stride;

  // Both take rows of all items together.
  [[nodiscard]] int64_t offset(int64_t row) const { return row / rows * stride + row % rows * pitch; }
  [[nodiscard]] float& at(int64_t row, int64_t column) const { return buffer.data()[offset(row) + column]; }
  void fill(const auto& value) const {
    for (int64_t row = 0; row < items * rows; ++row) std::generate_n(&at(row, 0), columns, value);
  }
  void plant(Drawer& drawer, float value) const {
    at(drawer.below(items * rows), drawer.below(columns)) = value;
  }
};

}  // namespace

TestCase gemm_test_case(const Problem& problem, Drawer& drawer) {
  const Key key = problem.key;
  const Operands sizes = operands_of(key);
  const int64_t items = key[batch];
  const Matrix a{drawer.buffer(sizes.x), items, rows_of_a(key), transposes_a(key) ? key[m] : key[k], key[lda],
                 key[stride_a]};
  const Matrix b{drawer.buffer(sizes.y), items, rows_of_b(key), transposes_b(key) ? key[k] : key[n], key[ldb],
                 key[stride_b]};
  const Matrix c{drawer.buffer(sizes.out), items, key[m], key[n], key[ldc], key[stride_c]};

  // A kernel serves every alpha, and every beta of its kind.
  const float alpha = drawer.draw() == Draw::signed_values ? 1 : -2;
  const float beta = key[beta_kind] == beta_other ? -0.5F : problem.beta;
  const float scale_a = drawer.scale();
  const float scale_b = drawer.scale();
  a.fill([&] { return scale_a * drawer.input(); });
  // Long sums of integers stay below 2^24 when most of their terms are zero.
  const size_t sparsity = is_exact(drawer.draw()) ? key[k] / (1 << 18) + 1 : 1;
  b.fill([&] { return sparsity == 1 || drawer.below(sparsity) == 0 ? scale_b * drawer.input() : 0; });
  const auto addend = [&] { return scale_a * scale_b * drawer.weight(); };
  if (beta != 0) c.fill(addend);
  const GuardedBuffer bias = drawer.buffer(sizes.bias);
  std::ranges::generate(bias.values(), addend);
  Matrix residual = c;
  residual.buffer = drawer.residual_buffer(key);
  if (key[residual_field] != no_residual) residual.fill(addend);
  if (drawer.draw() == Draw::non_finite) {
    a.plant(drawer, std::numeric_limits<float>::quiet_NaN());
    a.plant(drawer, -std::numeric_limits<float>::infinity());
    b.plant(drawer, std::numeric_limits<float>::infinity());
  }

  const auto kept = [=](int64_t row, int64_t column) {
    return beta == 0 ? 0.0 : double{beta} * c.at(row, column);
  };
  const auto bias_at = [=](int64_t row, int64_t column) {
    return key[bias_axis] == no_bias ? 0 : bias.data()[key[bias_axis] == along_m ? row % key[m] : column];
  };
  const PlainProduct product{
      .rows = items * c.rows,
      .rows_per_item = key[m],
      .columns = key[n],
      .depth = key[k],
      .left =
          [=](int64_t row, std::span<float> terms) {
            const float* first = transposes_a(key) ? &a.at(row / key[m] * key[k], row % key[m]) : &a.at(row, 0);
            for (int64_t i = 0; i < key[k]; ++i) terms[i] = first[transposes_a(key) ? i * a.pitch : i];
          },
      .right =
          [=](int64_t item, int64_t i, int64_t column) {
            return b.buffer
                .data()[item * b.stride + (transposes_b(key) ? column * b.pitch + i : i * b.pitch + column)];
          },
      .row_offset = [=](int64_t row) { return c.offset(row); },
      .alpha = alpha,
      .addend = [=](int64_t row, int64_t column) { return kept(row, column) + bias_at(row, column); },
      .addend_size =
          [=](int64_t row, int64_t column) {
            return std::abs(kept(row, column)) + std::abs(bias_at(row, column));
          },
      .ending = PlainEnding(problem),
      .residual = residual.buffer,
      .promised_error = problem.accuracy < Accuracy::fast ? 0 : promised_error(problem.accuracy)};
  return {.x = a.buffer,
          .y = b.buffer,
          .bias = bias,
          .residual = residual.buffer,
          .initial_out = c.buffer,
          .alpha = alpha,
          .beta = beta,
          .make_check = [=, draw = drawer.draw()] { return make_product_check(product, draw); }};
}

}  // namespace tilesmith
