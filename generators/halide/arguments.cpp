#include "generators/halide/arguments.h"

#include <fmt/format.h>

#include "runtime/kernel.h"

namespace tilesmith {

using namespace Halide;
using namespace Halide::Internal;

namespace {

Expr load_member(Type type, const std::string& base, size_t offset) {
  const Type stored = type.is_handle() ? UInt(64) : type;
  const Expr value = Load::make(stored, base, static_cast<int>(offset) / stored.bytes(), Buffer<>(),
                                Parameter(), const_true(), ModulusRemainder());
  return reinterpret(type, value);
}

}  // namespace

Expr call_runtime(const std::string& function, std::vector<Expr> arguments) {
  arguments.insert(arguments.begin(), Variable::make(Handle(), "__user_context"));
  return call_function(Int(32), function, arguments);
}

Expr call_member(Type type, size_t offset) { return load_member(type, "call", offset); }

Expr key_field(int field) { return load_member(Int(32), "key", field * sizeof(int32_t)); }

Expr opaque_zero() { return call_member(Int(32), offsetof(KernelCall, threads)) >> 30; }

Expr Arguments::scalar(const Expr& value) {
  const Parameter parameter(value.type(), false, 0, fmt::format("scalar{}", all_.size()));
  all_.push_back({parameter, value});
  return Variable::make(value.type(), parameter.name(), parameter);
}

Expr Arguments::scalar_within(const Expr& value, int least, int most) {
  Expr variable = scalar(value);
  ranges_.push(latest_name(), {least, most});
  return variable;
}

Expr Arguments::once(const Expr& value) {
  Expr simple = simplify(value);
  if (is_const(simple) || simple.as<Variable>() != nullptr) return simple;
  if (simple.type() != Int(32)) return scalar(simple);
  const ConstantInterval range = range_of(simple, ranges_);
  if (range.is_single_point()) return static_cast<int>(range.min);
  Expr variable = scalar(simple);
  ranges_.push(latest_name(), range);
  return variable;
}

ImageParam Arguments::buffer(Type type, int dimensions, const Expr& address) {
  ImageParam image(type, dimensions, fmt::format("input{}", all_.size()));
  all_.push_back({image.parameter(), address});
  return image;
}

int64_t Arguments::most(const Expr& formula) const {
  const ConstantInterval range = constant_integer_bounds(formula, ranges_);
  return range.max_defined ? range.max : INT32_MAX;
}

}  // namespace tilesmith
