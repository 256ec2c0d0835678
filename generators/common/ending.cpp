#include "generators/common/ending.h"

#include <numbers>

namespace tilesmith {

using namespace Halide;

namespace {

// Within it, exp() and its reciprocal are normal numbers.
constexpr float largest_exponent = 80;

// The standard normal distribution, within 1e-7: formula 7.1.26 of Abramowitz and Stegun.
Expr normal_distribution(const Expr& x) {
  const Expr z = min(abs(x), 12.0F) * (std::numbers::sqrt2_v<float> / 2);
  const Expr t = 1 / (1 + 0.3275911F * z);
  Expr tail = 0.0F;
  for (const float factor : {1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F})
    tail = (tail + factor / 2) * t;
  tail *= exp(-z * z);
  return select(x > 0, 1 - tail, tail);
}

}  // namespace

Ending::Ending(KernelBuilder& kernel, const Shape& out)
    : act_(kernel[act_field]),
      residual_kind_(kernel[residual_field]),
      residual_(kernel.input(address_or_out(residual_kind_ != int{no_residual}, Operand::residual), out)),
      values_{kernel.call_float(offsetof(KernelCall, act_values)),
              kernel.call_float(offsetof(KernelCall, act_values) + sizeof(float))},
      infinity_bits_(reinterpret<int32_t>(kernel.call_float(offsetof(KernelCall, infinity)))) {}

// Each smooth one is x times a gate. Holding x where the gate has all but closed gives zero at minus infinity.
Expr Ending::activate(Act act, const Expr& x) const {
  const Expr bits = reinterpret<int32_t>(x);
  const auto passing_nan = [&](const Expr& value) {
    return reinterpret<float>(select((bits & INT32_MAX) > infinity_bits_, -1, reinterpret<int32_t>(value)));
  };
  const Expr held = max(x, -largest_exponent);
  switch (act) {
    case Act::none:
      break;
    case Act::relu:  // As integers, the negative numbers are the lowest, up to minus infinity.
      return select(bits > (infinity_bits_ | INT32_MIN), x, 0.0F);
    case Act::leaky:
      return select(bits < 0, x * values_[0], x);
    case Act::clip:
      return passing_nan(min(max(x, values_[0]), values_[1]));
    case Act::silu:
      return passing_nan(held / (1 + exp(-min(held, largest_exponent))));
    case Act::hardswish:
      return passing_nan(held * clamp(x * (1.0F / 6) + 0.5F, 0.0F, 1.0F));
    case Act::mish: {
      const Expr power = exp(min(held, 20.0F));
      const Expr product = power * (power + 2);
      // Without the min(), fast math would multiply before it divides, and overflow.
      return passing_nan(held * min(product / (product + 2), 1.0F));
    }
    case Act::gelu:
      return passing_nan(held * normal_distribution(x));
    case Act::gelu_tanh: {
      const Expr near = clamp(x, -9.5F, 9.5F);
      const auto slope = static_cast<float>(std::sqrt(8 / std::numbers::pi));
      return passing_nan(held / (1 + exp(near * (near * near * (-0.044715F * slope) - slope))));
    }
  }
  return x;
}

Expr Ending::operator()(const Expr& sum, const std::vector<Expr>& at, Loops& loops) const {
  const Expr residual =
      select(branch("has_residual", residual_kind_ != int{no_residual}, loops), residual_(at), 0.0F);
  const auto added = [&](Residual kind, const Expr& value) {
    return known(residual_kind_).value_or(kind) == kind
               ? value + select(residual_kind_ == int{kind}, residual, 0.0F)
               : value;
  };
  const Expr x = added(before_act, sum);
  if (const auto fixed = known(act_)) return added(after_act, activate(static_cast<Act>(*fixed), x));

  std::vector<Case> acts;
  std::vector<Expr> activated;
  for (int act = 0; act < std::ssize(act_setting().words); ++act) {
    acts.push_back({act, act_ == act});
    activated.push_back(activate(static_cast<Act>(act), x));
  }
  return added(after_act, mux(branch("act", acts, loops), activated));
}

}  // namespace tilesmith
