// The matrices of Winograd's F(outputs, taps) along one axis, derived from interpolation points.
#pragma once

#include "generators/common/nest.h"

namespace tilesmith::conv {

class WinogradTransform {
 public:
  static constexpr int most_points = 9;

  // With one output, the points are the taps themselves.
  WinogradTransform(int outputs, int taps);

  [[nodiscard]] int outputs() const { return outputs_; }
  [[nodiscard]] int points() const { return outputs_ + taps_ - 1; }

  // How many times the error of one product the worst output has, for random inputs.
  [[nodiscard]] double amplification() const;

  // From points() inputs to their values at the points.
  [[nodiscard]] std::vector<Expr> of_inputs(const std::vector<Expr>& inputs) const;
  // A filter's value at `point`, in the precision of its taps.
  [[nodiscard]] Expr of_taps(const Expr& point, const std::vector<Expr>& taps) const;
  // From the products at the points to outputs() results.
  [[nodiscard]] std::vector<Expr> to_outputs(std::vector<Expr> products) const;

 private:
  [[nodiscard]] double tap_factor(int point, int tap) const;

  int outputs_;
  int taps_;
  int pairs_;                   // The first points come as +p, -p.
  std::vector<double> finite_;  // The last point is infinity.
};

}  // namespace tilesmith::conv
