#include "generators/epilogue/epilogue.h"

#include <cmath>
#include <numbers>

namespace tilesmith {

using namespace Halide;

namespace {

// The factors run from the highest power's to the constant.
Expr polynomial(const Expr& x, std::initializer_list<float> factors) {
  Expr sum = 0.0F;
  for (const float factor : factors) sum = sum * x + factor;
  return sum;
}

// In f32, where the result is a normal number.
Expr power_of_two(const Expr& power) {
  const Expr whole = round(power);
  // NOLINTBEGIN(modernize-use-std-numbers): what looks like ln 2 is fitted with the others.
  const Expr rest = polynomial(
      power - whole, {1.32647272e-3F, 9.67151299e-3F, 5.55073358e-2F, 2.40222424e-1F, 6.93147004e-1F, 1});
  // NOLINTEND(modernize-use-std-numbers)
  return reinterpret<float>(reinterpret<int32_t>(rest) + (cast<int32_t>(whole) << 23));
}

// x times the standard normal distribution. In f32, a minimax fit to the logarithm of its tail gives that
// within 1.2e-7, and needs no division.
Expr gelu(const Expr& x) {
  const Expr distance = min(abs(x), constant_of(x.type(), x.type() == Float(64) ? 40 : 12));
  const Expr tail =
      x.type() == Float(64)
          ? call_pure_function(x.type(), "erfc", {distance * Expr(std::numbers::sqrt2 / 2)}) / 2
          : power_of_two(polynomial(distance, {1.77552083e-5F, -6.47757901e-4F, 7.72404345e-3F, -5.29267378e-2F,
                                               -4.59082723e-1F, -1.15111685F, -1}));
  return max(x, 0) - distance * tail;
}

}  // namespace

Expr bounded_exp(const Expr& x) {
  return x.type() == Float(64) ? exp(x) : power_of_two(x * std::numbers::log2e_v<float>);
}

Epilogue::Epilogue(KernelBuilder& kernel, const Shape& out)
    : act_(kernel[act_field]),
      last_act_(
          std::min<int>(kernel.pattern().high[act_field], static_cast<int>(act_setting().words.size()) - 1)),
      residual_kind_(kernel[residual_field]),
      residual_(kernel.input(address_or_out(residual_kind_ != int{no_residual}, Operand::residual), out,
                             kernel.type_of(Operand::residual))),
      values_{kernel.real_member(offsetof(KernelCall, act_values)),
              kernel.real_member(offsetof(KernelCall, act_values) + sizeof(double))},
      real_(kernel.real()),
      infinity_bits_(kernel.member(Int(32), offsetof(KernelCall, infinity))) {
  // A double's exponent has three more bits.
  if (real_ == Float(64)) infinity_bits_ = cast<int64_t>(infinity_bits_ | infinity_bits_ >> 3) << 32;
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
    case Act::relu:
      return only_if(bits > minus_infinity_bits(), x);
    case Act::leaky:
      return select(bits < 0, x * values_[0], x);
    case Act::clip:
      return nan_if_nan(x, min(max(x, values_[0]), values_[1]));
    case Act::silu:
      return scaled(held / (1 + bounded_exp(-min(held, largest_exponent))));
    case Act::hardswish:  // A sixth must be rounded up, as a float's is, or the gate would not close.
      return scaled(held * clamp(x * constant(std::nextafter(1.0 / 6, 1)) + 0.5F, 0.0F, 1.0F));
    case Act::mish: {
      const Expr power = bounded_exp(min(held, 20.0F));
      const Expr product = power * (power + 2);
      // Without the min(), fast math would multiply before it divides, and overflow.
      return scaled(held * min(product / (product + 2), 1.0F));
    }
    case Act::gelu:
      return scaled(gelu(x));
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

Expr Epilogue::operator()(const Expr& sum, const std::vector<Expr>& at, Loops& loops,
                          const Expr& is_rare) const {
  const Expr has_residual = residual_kind_ != int{no_residual};
  const Expr residual =
      only_if(branch("has_residual", known(has_residual) ? has_residual : has_residual || is_rare, loops),
              residual_(at));
  const auto added = [&](Residual kind, const Expr& value) {
    return known(residual_kind_).value_or(kind) == kind ? value + only_if(residual_kind_ == int{kind}, residual)
                                                        : value;
  };
  const Expr x = added(before_act, sum);
  if (const auto fixed = known(act_)) return added(after_act, activate(static_cast<Act>(*fixed), x));

  // `none` shares relu's copy of the loops, with a threshold that stops only minus zero.
  std::vector<Case> acts{{0, act_ <= static_cast<int>(Act::relu)}};
  const Type integer = infinity_bits_.type();
  std::vector<Expr> activated{
      only_if(reinterpret(integer, x) > select(act_ == 0, integer.min(), minus_infinity_bits()), x)};
  for (int act = static_cast<int>(Act::leaky); act <= last_act_; ++act) {
    acts.push_back({static_cast<int>(activated.size()), act_ == act});
    activated.push_back(activate(static_cast<Act>(act), x));
  }
  return added(after_act, mux(branch("act", acts, loops), activated));
}

}  // namespace tilesmith
