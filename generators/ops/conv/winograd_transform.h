// The matrices of Winograd's F(outputs, taps) along one axis, derived from interpolation points.
#pragma once

#include <functional>

#include "generators/loops/nest.h"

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

  // For random values: the size of the inputs' transform at a point, over that of the taps'.
  [[nodiscard]] Expr imbalance(const Expr& point) const;

  // Each gives the one of its results that `index` picks, from values along the axis.
  using Line = std::function<Expr(int)>;
  // From points() inputs to their values at the points.
  [[nodiscard]] Expr of_inputs(const Expr& index, const Line& input) const;
  // From a filter's taps to its values at the points, in the taps' precision.
  [[nodiscard]] Expr of_taps(const Expr& index, const Line& tap) const;
  // From the products at the points to outputs() results.
  [[nodiscard]] Expr to_outputs(const Expr& index, const Line& product) const;

 private:
  // The variances at a point, of the transforms of inputs and taps of variance one.
  [[nodiscard]] std::pair<double, double> variances_at(int point) const;
  [[nodiscard]] double tap_factor(int point, int tap) const;

  int outputs_;
  int taps_;
  int pairs_;                   // The first points come as +p, -p.
  std::vector<double> finite_;  // The last point is infinity.
};

}  // namespace tilesmith::conv
