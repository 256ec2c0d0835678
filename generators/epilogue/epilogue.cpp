#include "generators/epilogue/epilogue.h"

#include <numbers>

namespace tilesmith {

using namespace Halide;

Expr bounded_exp(const Expr& x) {
  if (x.type() == Float(64)) return exp(x);
  const Expr power = x * std::numbers::log2e_v<float>;
  const Expr whole = round(power);
  const Expr fraction = power - whole;
  Expr of_fraction = 0.0F;
  // NOLINTNEXTLINE(modernize-use-std-numbers): the last is fitted with the others.
  for (const float factor : {1.32647272e-3F, 9.67151299e-3F, 5.55073358e-2F, 2.40222424e-1F, 6.93147004e-1F})
    of_fraction = (of_fraction + factor) * fraction;
  return reinterpret<float>(reinterpret<int32_t>(of_fraction + 1) + (cast<int32_t>(whole) << 23));
}

namespace {

// The standard normal distribution. In f32 it is formula 7.1.26 of Abramowitz and Stegun, which is within 1e-7.
Expr normal_distribution(const Expr& x) {
  if (x.type() == Float(64))
    return call_pure_function(x.type(), "erfc", {x * Expr(-std::numbers::sqrt2 / 2)}) / 2;
  const Expr z = min(abs(x), 12.0F) * (std::numbers::sqrt2_v<float> / 2);
  const Expr t = 1 / (1 + 0.3275911F * z);
  Expr tail = 0.0F;
  for (const float factor : {1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F})
    tail = (tail + factor / 2) * t;
  tail *= bounded_exp(-z * z);
  return select(x > 0, 1 - tail, tail);
}

}  // namespace

Epilogue::Epilogue(KernelBuilder& kernel, const Shape& out)
    : act_(kernel[act_field]),
      residual_kind_(kernel[residual_field]),
      residual_(kernel.input(address_or_out(residual_kind_ != int{no_residual}, Operand::residual), out,
                             kernel.type_of(Operand::residual))),
      values_{kernel.real_member(offsetof(KernelCall, act_values)),
              kernel.real_member(offsetof(KernelCall, act_values) + sizeof(double))},
      real_(kernel.real()),
      infinity_bits_(kernel.member(Int(32), offsetof(KernelCall, infinity))) {
  // A double's exponent has three more bits.
  if (real_ == Float(64)) infinity_bits_ = cast<int64_t>(infinity_bits_ | infinity_bits_ >> 3) << 32;
  if (!known(act_) && kernel.most(act_) <= static_cast<int>(Act::clip)) bounds_ = bounds_of(kernel);
}

// They are chosen as integers, since fast math knows no infinity.
std::array<Expr, 2> Epilogue::bounds_of(KernelBuilder& kernel) const {
  const Type integer = infinity_bits_.type();
  const auto bound = [&](const Expr& of_clip, const Expr& otherwise) {
    return kernel.once(reinterpret(real_, select(is(Act::clip), reinterpret(integer, of_clip), otherwise)));
  };
  return {bound(values_[0], select(is(Act::relu), 0, infinity_bits_ | integer.min())),
          bound(values_[1], infinity_bits_)};
}

// In integers, and last: under fast math, a minimum, a maximum or even a product may drop a NaN.
Expr Epilogue::nan_if_nan(const Expr& x, const Expr& otherwise) const {
  const Type integer = infinity_bits_.type();
  return reinterpret(real_, select((reinterpret(integer, x) & integer.max()) > infinity_bits_, -1,
                                   reinterpret(integer, otherwise)));
}

// Most smooth ones are x times a gate. Holding x where the gate has all but closed gives zero at minus
// infinity.
Expr Epilogue::activate(Act act, const Expr& x) const {
  const Expr bits = reinterpret(infinity_bits_.type(), x);
  const auto scaled = [&](const Expr& value) { return nan_if_nan(x, value * values_[0] + values_[1]); };
  const auto constant = [&](double value) { return constant_of(real_, value); };
  const bool is_single = real_ == Float(32);
  // Within it, exp() and its reciprocal are normal numbers.
  const Expr largest_exponent = constant(is_single ? 80 : 700);
  const Expr held = max(x, -largest_exponent);
  switch (act) {
    case Act::none:
      break;
    case Act::relu:  // As integers, the negative numbers are the lowest, up to minus infinity.
      return only_if(bits > (infinity_bits_ | bits.type().min()), x);
    case Act::leaky:
      return select(bits < 0, x * values_[0], x);
    case Act::clip:
      return nan_if_nan(x, min(max(x, values_[0]), values_[1]));
    case Act::silu:
      return scaled(held / (1 + bounded_exp(-min(held, largest_exponent))));
    case Act::hardswish:
      return scaled(held * clamp(x * constant(1.0 / 6) + 0.5F, 0.0F, 1.0F));
    case Act::mish: {
      const Expr power = bounded_exp(min(held, 20.0F));
      const Expr product = power * (power + 2);
      // Without the min(), fast math would multiply before it divides, and overflow.
      return scaled(held * min(product / (product + 2), 1.0F));
    }
    case Act::gelu:
      return scaled(held * normal_distribution(x));
    case Act::gelu_tanh: {
      const Expr reach = constant(is_single ? 9.5 : 21.1);
      const Expr near = clamp(x, -reach, reach);
      const double slope = std::sqrt(8 / std::numbers::pi);
      return scaled(held /
                    (1 + bounded_exp(near * (near * near * constant(-0.044715 * slope) - constant(slope)))));
    }
    case Act::sigmoid:
      return scaled(1 / (1 + bounded_exp(-min(held, largest_exponent))));
  }
  return x;
}

Expr Epilogue::operator()(const Expr& sum, const std::vector<Expr>& at, Loops& loops) const {
  const Expr residual =
      only_if(branch("has_residual", residual_kind_ != int{no_residual}, loops), residual_(at));
  const auto added = [&](Residual kind, const Expr& value) {
    return known(residual_kind_).value_or(kind) == kind ? value + only_if(residual_kind_ == int{kind}, residual)
                                                        : value;
  };
  const Expr x = added(before_act, sum);
  if (const auto fixed = known(act_)) return added(after_act, activate(static_cast<Act>(*fixed), x));
  if (bounds_) {
    const auto& [low, high] = *bounds_;
    return added(after_act, select(branch("is_leaky", is(Act::leaky), loops), activate(Act::leaky, x),
                                   nan_if_nan(x, min(max(x, low), high))));
  }

  std::vector<Case> acts;
  std::vector<Expr> activated;
  for (int act = 0; act < std::ssize(act_setting().words); ++act) {
    acts.push_back({act, act_ == act});
    activated.push_back(activate(static_cast<Act>(act), x));
  }
  return added(after_act, mux(branch("act", acts, loops), activated));
}

}  // namespace tilesmith
