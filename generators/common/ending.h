// What follows a sum and its bias: the residual and the activation, for every operation and device.
#pragma once

#include "generators/common/kernel_builder.h"

namespace tilesmith {

class Ending {
 public:
  Ending(KernelBuilder& kernel, const Shape& out);

  // The pattern fixes it. If not, its code is too long to repeat for each vector of a register tile.
  [[nodiscard]] bool is_fixed() const { return known(act_) && known(residual_kind_); }
  [[nodiscard]] bool may_have_residual() const { return known(residual_kind_) != no_residual; }

  // The output's value `at` these coordinates. Each ending that the pattern allows gets a copy of `loops`.
  [[nodiscard]] Expr operator()(const Expr& sum, const std::vector<Expr>& at, Loops& loops) const;

 private:
  [[nodiscard]] Expr activate(Act act, const Expr& x) const;

  Expr act_;
  Expr residual_kind_;
  Array residual_;
  std::array<Expr, 2> values_;
  Halide::Type real_;
  Expr infinity_bits_;
};

}  // namespace tilesmith
