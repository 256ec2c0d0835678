#include "tuner/verify/plain_epilogue.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tilesmith {

double PlainEpilogue::activate(double x) const {
  if (std::isnan(x)) return x;
  // At minus infinity, a product takes its limit.
  const auto gated = [x](double gate) { return gate == 0 ? 0 : x * gate; };
  switch (act_) {
    case Act::none:
      return x;
    case Act::relu:
      return std::max(x, 0.0);
    case Act::leaky:
      return x < 0 ? x * values_[0] : x;
    case Act::clip:
      return std::clamp<double>(x, values_[0], values_[1]);
    case Act::silu:
      return gated(1 / (1 + std::exp(-x)));
    case Act::hardswish:
      return gated(std::clamp(x + 3, 0.0, 6.0) / 6);
    case Act::mish:
      return gated(std::tanh(std::log1p(std::exp(x))));
    case Act::gelu:
      return gated(std::erfc(-x / std::numbers::sqrt2) / 2);
    case Act::gelu_tanh:
      return gated((1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2);
    case Act::sigmoid:
      return 1 / (1 + std::exp(-x));
  }
  return x;
}

PlainEpilogue::Outcome PlainEpilogue::operator()(double sum, double residual) const {
  // In f64, this function rounds as often as a kernel.
  const double unit = is_double_ ? 0x1p-52 : 0x1p-24;
  // Adding the residual rounds once.
  const auto rounding = [&](double total) {
    return residual == 0 || !std::isfinite(total) ? 0 : unit * std::abs(total);
  };
  if (is_linear()) return {sum + residual, rounding(sum + residual)};
  const double x = adds_after_ ? sum : sum + residual;
  const double unscaled = activate(x);
  const double activated = is_smooth(act_) ? values_[0] * unscaled + values_[1] : unscaled;
  const double value = adds_after_ ? activated + residual : activated;
  if (!std::isfinite(value)) return {value, 0};
  double slack = adds_after_ ? rounding(value) : steepness() * rounding(x);
  if (act_ == Act::leaky) slack += unit * std::abs(activated);
  if (is_smooth(act_)) {
    // An exponential magnifies the rounding of its argument by that argument.
    const double size = act_ == Act::sigmoid ? std::min(unscaled * (1 + std::min(std::abs(x), 1e3)), 1.0)
                                             : std::min(std::abs(x), std::abs(unscaled) + 10);
    slack += std::abs(values_[0]) * (16 * unit * size + (is_double_ ? 1e-300 : 1e-30));
    if (values_[1] != 0) slack += unit * (std::abs(activated) + std::abs(values_[1]));
  }
  return {value, slack};
}

double PlainEpilogue::steepness() const {
  if (act_ == Act::leaky) return std::max(1.0, std::abs(values_[0]));
  return is_smooth(act_) ? (act_ == Act::hardswish ? 1.5 : 1.13) * std::max(1.0, std::abs(values_[0])) : 1;
}

}  // namespace tilesmith
