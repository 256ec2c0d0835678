// What follows a sum and its bias: the residual and the activation, for every operation and device.
#pragma once

#include "generators/loops/kernel_builder.h"

namespace tilesmith {

// For an x whose result is a normal number. In f32 it is within 2e-7, beyond what the rounding of x does.
Expr bounded_exp(const Expr& x);

class Epilogue {
 public:
  Epilogue(KernelBuilder& kernel, const Shape& out);

  // For the whole pattern. If not, its code is too long to repeat for each vector of a register
  // tile.
  [[nodiscard]] bool has_one_formula() const {
    return (known(act_) || !is_smooth(static_cast<Act>(last_act_))) && known(residual_kind_);
  }
  [[nodiscard]] bool may_have_residual() const { return known(residual_kind_) != no_residual; }

  // Where there is none, it is the output.
  [[nodiscard]] const Array& residual() const { return residual_; }

  // The output's value `at` these coordinates. Each epilogue that the pattern allows gets a copy of `loops`,
  // but where `is_rare`, one copy serves with a residual and without.
  [[nodiscard]] Expr operator()(const Expr& sum, const std::vector<Expr>& at, Loops& loops,
                                const Expr& is_rare = truth(false)) const;

 private:
  // As integers, the negative numbers are the lowest, up to this.
  [[nodiscard]] Expr minus_infinity_bits() const { return infinity_bits_ | infinity_bits_.type().min(); }
  [[nodiscard]] Expr nan_if_nan(const Expr& x, const Expr& otherwise) const;
  [[nodiscard]] Expr activate(Act act, const Expr& x) const;

  Expr act_;
  int last_act_;  // That the pattern allows.
  Expr residual_kind_;
  Array residual_;
  std::array<Expr, 2> values_;
  Halide::Type real_;
  Expr infinity_bits_;
};

}  // namespace tilesmith
