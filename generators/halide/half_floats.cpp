#include "generators/halide/half_floats.h"

namespace tilesmith {

using namespace Halide;
using namespace Halide::Internal;

namespace {

constexpr const char* from_bf16_marker = "tilesmith_from_bf16";
constexpr const char* from_f16_marker = "tilesmith_from_f16";
constexpr const char* to_bf16_marker = "tilesmith_to_bf16";
constexpr const char* to_f16_marker = "tilesmith_to_f16";
constexpr const char* dot_marker = "tilesmith_dot_of_pairs";

const Call* as_conversion(const Expr& value) {
  const auto* call = value.as<Call>();
  return call != nullptr && (call->name == from_bf16_marker || call->name == from_f16_marker) ? call : nullptr;
}

Type like(const Expr& value, Type element) { return element.with_lanes(value.type().lanes()); }
Expr bits_of(const Expr& value) { return reinterpret(like(value, UInt(32)), value); }
Expr float_of(const Expr& bits) { return reinterpret(like(bits, Float(32)), bits); }
Expr upper_half(const Expr& bits) { return bits & make_const(bits.type(), 0xFFFF0000U); }

Expr from_bf16(const Expr& stored) { return float_of(cast(like(stored, UInt(32)), stored) << 16); }

// The min() keeps a NaN's bits from carrying into the sign. Fast math would drop a test for one.
Expr to_bf16(const Expr& value) {
  const Expr bits = bits_of(value);
  const Expr magnitude = min(bits & 0x7FFFFFFF, 0x7FFF0000);
  const Expr sign = bits & make_const(bits.type(), 0x80000000U);
  return cast(like(value, UInt(16)), ((magnitude + 0x7FFF + (magnitude >> 16 & 1)) | sign) >> 16);
}

// f32's exponent is biased by this much more than f16's.
constexpr int rebias = (127 - 15) << 23;

Expr from_f16(const Expr& stored) {
  const Expr bits = cast(like(stored, UInt(32)), stored);
  const Expr magnitude = bits & 0x7FFF;
  const Expr subnormal = cast(like(stored, Float(32)), cast(like(stored, Int(32)), magnitude)) * 0x1p-24F;
  const Expr normal = (magnitude << 13) + rebias;
  return float_of(select(magnitude < 0x400, bits_of(subnormal), magnitude < 0x7C00, normal, normal + rebias) |
                  (bits & 0x8000) << 16);
}

// Arithmetic gives only quiet NaNs, whose highest bit of the mantissa is set.
Expr to_f16(const Expr& value) {
  const Expr magnitude = bits_of(value) & 0x7FFFFFFF;
  // Beside a half, f32 counts in steps of f16's least value.
  const Expr subnormal = bits_of(float_of(magnitude) + 0.5F) - 0x3F000000;
  const Expr normal = min((magnitude - rebias + 0xFFF + (magnitude >> 13 & 1)) >> 13, 0x7C00);
  const Expr quiet = (magnitude + 0x400000) >> 31 << 9;
  return cast(like(value, UInt(16)),
              select(magnitude < 0x38800000, subnormal, normal | quiet) | (bits_of(value) >> 16 & 0x8000));
}

class LowerHalfFloats : public IRMutator {
 public:
  explicit LowerHalfFloats(const Target& target)
      : has_f16c_(target.has_feature(Target::F16C)), has_bf16_(target.has_feature(Target::AVX512_Zen4)) {}

 private:
  using IRMutator::visit;

  [[nodiscard]] Expr dot(const Expr& left, const Expr& right) const {
    const int lanes = left.type().lanes();
    const auto members = [&](const Expr& pairs) {
      return cast(Float(32, 2 * lanes), reinterpret(BFloat(16, 2 * lanes), pairs));
    };
    if (has_bf16_ && lanes > 1)
      return VectorReduce::make(VectorReduce::Add, members(left) * members(right), lanes);
    return float_of(bits_of(left) << 16) * float_of(bits_of(right) << 16) +
           float_of(upper_half(bits_of(left))) * float_of(upper_half(bits_of(right)));
  }

  // The formula reads its argument several times.
  Expr applied(Expr (*formula)(const Expr&), const Call& call) {
    const Expr argument = mutate(call.args[0]);
    const std::string name = unique_name("converted");
    return Let::make(name, argument, formula(Variable::make(argument.type(), name)));
  }

  Expr visit(const Call* call) override {
    if (call->name == dot_marker) return dot(mutate(call->args[0]), mutate(call->args[1]));
    if (call->name == from_bf16_marker) return from_bf16(mutate(call->args[0]));
    if (call->name == to_bf16_marker) return applied(to_bf16, *call);
    const Type half = Float(16, call->type.lanes());
    if (call->name == from_f16_marker)
      return has_f16c_ ? cast(call->type, reinterpret(half, mutate(call->args[0]))) : applied(from_f16, *call);
    if (call->name == to_f16_marker)
      return has_f16c_ ? reinterpret(call->type, cast(half, mutate(call->args[0]))) : applied(to_f16, *call);
    return IRMutator::visit(call);
  }

  bool has_f16c_, has_bf16_;
};

}  // namespace

Expr from_storage(Type type, const Expr& stored) {
  if (!is_half(type)) return stored;
  return call_pure_function(Float(32), type.is_bfloat() ? from_bf16_marker : from_f16_marker, {stored});
}

Expr to_storage(Type type, const Expr& value) {
  if (!is_half(type)) return value;
  if (as_conversion(value) != nullptr && equal(from_storage(type, as_stored(value)), value))
    return as_stored(value);
  return call_pure_function(UInt(16), type.is_bfloat() ? to_bf16_marker : to_f16_marker, {value});
}

Expr as_stored(const Expr& value) {
  return as_conversion(value) == nullptr ? value : as_conversion(value)->args[0];
}

Expr with_stored(const Expr& value, const Expr& stored) {
  return as_conversion(value) == nullptr
             ? stored
             : call_pure_function(value.type(), as_conversion(value)->name, {stored});
}

Expr bf16_pair(const Expr& first, const Expr& second) {
  return float_of(bits_of(first) >> 16 | bits_of(second));
}

Expr dot_of_pairs(const Expr& left, const Expr& right) {
  return call_pure_function(Float(32), dot_marker, {left, right});
}

void lower_half_floats_in(Pipeline& pipeline, const Target& target) {
  pipeline.add_custom_lowering_pass(new LowerHalfFloats(target));
}

}  // namespace tilesmith
