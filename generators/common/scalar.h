#pragma once

#include "generators/common/nest.h"
#include "generators/common/passes.h"

namespace tilesmith {

// i times a vector of complex numbers, whose parts take its lanes in turn.
inline Expr times_i(const Expr& vector) {
  return swapped_pairs(vector) * alternating(Halide::cast(vector.type(), -1), Halide::cast(vector.type(), 1));
}

// An alpha or a beta.
struct Scalar {
  Expr real = 1.0F;
  Expr imaginary = {};  // Only a complex problem has it.

  // The test keeps an infinite part from making the other one NaN.
  [[nodiscard]] Expr times(const Expr& value) const {
    return imaginary.defined() ? real * value + only_if(imaginary != 0, imaginary * times_i(value))
                               : real * value;
  }
  [[nodiscard]] Scalar scaled(const Expr& factor) const {
    return {real * factor, imaginary.defined() ? imaginary * factor : imaginary};
  }
  [[nodiscard]] Scalar or_one_if(const Expr& condition) const {
    return {select(condition, 1, real), imaginary.defined() ? only_if(!condition, imaginary) : imaginary};
  }
};

}  // namespace tilesmith
