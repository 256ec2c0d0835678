// What follows a sum and its bias: the residual and the activation, for every operation and device.
#pragma once

#include "generators/loops/kernel_builder.h"

namespace tilesmith {

class Epilogue {
 public:
  Epilogue(KernelBuilder& kernel, const Shape& out);

  // For the whole pattern. If not, its code is too long to repeat for each vector of a register
  // tile.
  [[nodiscard]] bool has_one_formula() const { return (known(act_) || pieces_) && known(residual_kind_); }
  [[nodiscard]] bool may_have_residual() const { return known(residual_kind_) != no_residual; }

  // The output's value `at` these coordinates. Each epilogue that the pattern allows gets a copy of `loops`.
  [[nodiscard]] Expr operator()(const Expr& sum, const std::vector<Expr>& at, Loops& loops) const;

 private:
  // Any activation up to `clip`: a magnitude whose bits are above `clipped` leaks, and the others are clipped.
  struct Pieces {
    Expr clipped, low, high, slope;
  };

  [[nodiscard]] Pieces pieces_of(KernelBuilder& kernel) const;
  [[nodiscard]] Expr activate(const Pieces& pieces, const Expr& x) const;
  [[nodiscard]] Expr activate(Act act, const Expr& x) const;

  Expr act_;
  Expr residual_kind_;
  Array residual_;
  std::array<Expr, 2> values_;
  Halide::Type real_;
  Expr infinity_bits_;
  std::optional<Pieces> pieces_;
};

}  // namespace tilesmith
