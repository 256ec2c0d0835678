#pragma once

#include "generators/halide/markers.h"
#include "generators/loops/nest.h"

namespace tilesmith {

// i times a vector of complex numbers, whose components take its lanes in turn.
inline Expr times_i(const Expr& vector) {
  return swapped_pairs(vector) * alternating(Halide::cast(vector.type(), -1), Halide::cast(vector.type(), 1));
}

// A number of the problem's type, such as an alpha or a beta.
struct Scalar {
  Expr real = 1.0F;
  Expr imaginary = {};  // Only a complex problem has it.

  [[nodiscard]] Expr component(int which) const { return which == 0 ? real : imaginary; }
  [[nodiscard]] Expr is_real() const { return imaginary.defined() ? imaginary == 0 : truth(true); }
  // The test keeps an infinite component from making the other one NaN.
  [[nodiscard]] Expr times(const Expr& value) const {
    return imaginary.defined() ? real * value + only_if(imaginary != 0, imaginary * times_i(value))
                               : real * value;
  }
  // Without that test.
  [[nodiscard]] Expr times_finite(const Expr& value) const {
    return imaginary.defined() ? real * value + imaginary * times_i(value) : real * value;
  }
  [[nodiscard]] Scalar scaled(const Expr& factor) const {
    return {real * factor, imaginary.defined() ? imaginary * factor : imaginary};
  }
  [[nodiscard]] Scalar or_one_if(const Expr& condition) const {
    return {select(condition, 1, real), imaginary.defined() ? only_if(!condition, imaginary) : imaginary};
  }
};

// `read` gives each of its components.
Scalar scalar_of(int components, const auto& read) { return {read(0), components == 2 ? read(1) : Expr()}; }

// In these two, both are real or both complex.
inline Scalar operator+(const Scalar& a, const Scalar& b) {
  return {a.real + b.real, a.imaginary.defined() ? a.imaginary + b.imaginary : Expr()};
}
inline Scalar operator*(const Scalar& a, const Scalar& b) {
  if (!a.imaginary.defined()) return {a.real * b.real};
  return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

}  // namespace tilesmith
