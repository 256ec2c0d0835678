// Checks a triangular inverse X of A by its residuals, which need no reference.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "tuner/verify/test_case.h"
#include "tuner/verify/triangle.h"

namespace tilesmith {

template <typename Element>
class InverseCheck {
 public:
  InverseCheck(const Triangle<Element>& a, const Triangle<Element>& x) : a_(a), x_(x) {}

  // LAPACK's test of xTRTRI, on about `most` columns. Gives |A X - I| / (|A| |X|), in the 1-norm.
  [[nodiscard]] double lapack_residual(int64_t most) const {
    double worst = 0;
    for (const int64_t column : sampled_columns(most)) {
      double sum = 0;
      for (const Wide& value : residual(a_, x_, column).values) sum += modulus(value);
      if (!(sum <= worst)) worst = sum;
      if (std::isnan(sum)) break;
    }
    const double relative = worst / norm(a_) / norm(x_);
    constexpr double threshold = 30;  // Times the unit roundoff.
    if (!(relative < threshold * static_cast<double>(a_.size) * epsilon / 2))
      throw WrongResult(fmt::format("its residual, {:.1e}, fails LAPACK's test", relative));
    return relative;
  }

  // The elementwise bound on X A - I that substitution guarantees.
  void check_columns(int64_t most) const {
    for (const int64_t column : sampled_columns(most)) {
      const auto [values, sizes] = residual(x_, a_, column);
      for (int64_t row = 0; row < a_.size; ++row) {
        if (!(magnitude(values[row]) <= rounding() * sizes[row]))
          throw WrongResult(fmt::format("row {} of column {} is past the bound of substitution", row, column));
      }
    }
  }

  // The same bound on a random combination of the rows, which takes in every element. Rows and columns count
  // from the tip: the rows from `first_row`, and the columns before `end_column`.
  void check_projection(bool is_exact, int64_t first_row, int64_t end_column) const {
    const auto weight = [&](int64_t row) { return static_cast<double>(row * 2654435761 % 13 + 1); };
    const auto is_taken = [&](int64_t row) { return a_.from_tip(row) >= first_row; };
    Column projected(a_.size);
    for (int64_t distance = first_row; distance < end_column; ++distance) {
      const int64_t column = a_.from_tip(distance);
      Wide sum = -weight(column);
      double size = 0;
      for (int64_t row = a_.begin(column); row < a_.end(column); ++row) {
        if (!is_taken(row)) continue;
        projected.values[column] += weight(row) * x_(row, column);
        projected.sizes[column] += weight(row) * magnitude(x_(row, column));
      }
      for (int64_t row = a_.begin(column); row < a_.end(column); ++row) {
        if (!is_taken(row)) continue;
        sum += projected.values[row] * a_(row, column);
        size += projected.sizes[row] * magnitude(a_(row, column));
      }
      if (!(magnitude(sum) <= (is_exact ? 0 : 2 * rounding() * size)))
        throw WrongResult(
            fmt::format("column {} of an inverse is {}", column, is_exact ? "not exact" : "wrong"));
    }
  }

 private:
  using Wide = Triangle<Element>::Wide;
  static constexpr double epsilon = std::numeric_limits<decltype(std::real(Element{}))>::epsilon();

  // With the sum of the magnitudes of each value's terms.
  struct Column {
    explicit Column(int64_t size) : values(size), sizes(size) {}
    std::vector<Wide> values;
    std::vector<double> sizes;
  };

  static double magnitude(const Wide& value) { return std::abs(std::real(value)) + std::abs(std::imag(value)); }
  static double modulus(const Wide& value) {
    return std::imag(value) == 0 ? magnitude(value) : std::sqrt(std::norm(value));
  }

  // Of the kernel's sums and the check's own.
  [[nodiscard]] double rounding() const {
    return static_cast<double>(a_.size + 4) * epsilon * (std::is_floating_point_v<Element> ? 1 : 4);
  }

  // Both ends are among them.
  [[nodiscard]] std::vector<int64_t> sampled_columns(int64_t most) const {
    const int64_t count = std::min(a_.size, most);
    std::vector<int64_t> columns(count);
    for (int64_t i = 1; i < count; ++i) columns[i] = i * (a_.size - 1) / (count - 1);
    return columns;
  }

  // Of left * right - I.
  static Column residual(const Triangle<Element>& left, const Triangle<Element>& right, int64_t column) {
    Column sums(left.size);
    for (int64_t k = right.begin(column); k < right.end(column); ++k) {
      const Wide factor = right(k, column);
      for (int64_t row = left.begin(k); row < left.end(k); ++row) {
        sums.values[row] += left(row, k) * factor;
        sums.sizes[row] += magnitude(left(row, k)) * magnitude(factor);
      }
    }
    sums.values[column] -= 1;
    return sums;
  }

  static double norm(const Triangle<Element>& matrix) {
    double largest = 0;
    for (int64_t column = 0; column < matrix.size; ++column) {
      double sum = 0;
      for (int64_t row = matrix.begin(column); row < matrix.end(column); ++row)
        sum += modulus(matrix(row, column));
      largest = std::max(largest, sum);
    }
    return largest;
  }

  Triangle<Element> a_, x_;
};

}  // namespace tilesmith
