#pragma once

#include <complex>
#include <cstdint>
#include <type_traits>

namespace tilesmith {

// One column-major triangular matrix, read in double precision.
template <typename Element>
struct Triangle {
  using Wide = std::conditional_t<std::is_floating_point_v<Element>, double, std::complex<double>>;

  Element* data;
  int64_t size, pitch;
  bool is_upper, is_unit;

  // A column's rows within the triangle.
  [[nodiscard]] int64_t begin(int64_t column) const { return is_upper ? 0 : column; }
  [[nodiscard]] int64_t end(int64_t column) const { return is_upper ? column + 1 : size; }
  // An index as its distance from the triangle's tip, and the reverse.
  [[nodiscard]] int64_t from_tip(int64_t index) const { return is_upper ? index : size - 1 - index; }

  [[nodiscard]] Element& stored(int64_t row, int64_t column) const { return data[column * pitch + row]; }
  [[nodiscard]] Wide operator()(int64_t row, int64_t column) const {
    return is_unit && row == column ? Wide{1} : Wide{stored(row, column)};
  }
};

}  // namespace tilesmith
