#include "generators/halide/expressions.h"

namespace tilesmith {

using namespace Halide;
using namespace Halide::Internal;

Expr truth(bool value) { return make_bool(value); }

Expr simplified(const Expr& formula) { return simplify(formula); }

std::optional<int> known(const Expr& formula) {
  const Expr simple = simplify(formula);
  if (const auto number = as_const_int(simple)) return static_cast<int>(*number);
  return simple.type().is_bool() && is_const(simple) ? std::optional<int>(is_const_one(simple)) : std::nullopt;
}

bool uses(const Expr& formula, const Var& var) { return expr_uses_var(formula, var.name()); }

Expr substituted(const Var& var, const Expr& value, const Expr& formula) {
  return substitute(var.name(), value, formula);
}

Expr substituted(const std::map<std::string, Expr>& values, const Expr& formula) {
  return substitute(values, formula);
}

Expr promised_below(const Expr& index, const Expr& extent) { return promise_clamped(index, 0, extent - 1); }

Expr strict_product(const Expr& a, const Expr& b) {
  return Call::make(a.type(), Call::strict_mul, {a, b}, Call::PureIntrinsic);
}

Expr call_function(Type result, const std::string& name, const std::vector<Expr>& arguments) {
  return Call::make(result, name, arguments, Call::Extern);
}

Expr call_pure_function(Type result, const std::string& name, const std::vector<Expr>& arguments) {
  return Call::make(result, name, arguments, Call::PureExtern);
}

Expr address_of_struct(const std::vector<Expr>& members) {
  return Call::make(Handle(), Call::make_struct, members, Call::Intrinsic);
}

RDom named_domain(const std::vector<std::pair<std::string, Expr>>& loops) {
  std::vector<ReductionVariable> variables;
  variables.reserve(loops.size());
  for (const auto& [name, extent] : loops) variables.push_back({name, 0, simplify(extent)});
  return {ReductionDomain(variables)};
}

}  // namespace tilesmith
