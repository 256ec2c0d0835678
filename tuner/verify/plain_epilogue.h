// The double-precision reference for what follows a sum and its bias.
#pragma once

#include "runtime/problem/problem.h"

namespace tilesmith {

class PlainEpilogue {
 public:
  PlainEpilogue() = default;
  explicit PlainEpilogue(const Problem& problem)
      : act_(static_cast<Act>(problem.key[act_field])),
        values_(problem.act_values),
        adds_after_(problem.key[residual_field] == after_act),
        is_double_(is_double(problem.key)) {}

  struct Outcome {
    double value;
    double slack;  // What a right evaluation in the accumulators' type may add to the error.
  };
  [[nodiscard]] Outcome operator()(double sum, double residual) const;

  [[nodiscard]] bool is_linear() const { return act_ == Act::none; }
  // The most by which it multiplies an error in the sum.
  [[nodiscard]] double steepness() const;

 private:
  [[nodiscard]] double activate(double x) const;

  Act act_ = Act::none;
  ActValues values_{};
  bool adds_after_ = false;
  bool is_double_ = false;
};

}  // namespace tilesmith
