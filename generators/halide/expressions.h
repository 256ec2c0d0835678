// What generators need of Halide's expressions beyond its public interface.
#pragma once

#include <Halide.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tilesmith {

using Halide::Expr;
using Halide::Func;
using Halide::Var;

// The innermost loop of every stage, over a vector's lanes.
inline const Var lane("lane");

Expr truth(bool value);
template <typename Number>
Expr constant_of(Halide::Type type, Number value) {
  return Halide::Internal::make_const(type, value);
}

Expr simplified(const Expr& formula);
// The value of an integer or a condition, if it is the same in every call.
std::optional<int> known(const Expr& formula);
inline bool is_never(const Expr& condition) { return known(condition) == 0; }

bool uses(const Expr& formula, const Var& var);
Expr substituted(const Var& var, const Expr& value, const Expr& formula);
// By the variables' names.
Expr substituted(const std::map<std::string, Expr>& values, const Expr& formula);

// `index`, which Halide takes to be within the extent, unchecked.
Expr promised_below(const Expr& index, const Expr& extent);
// A product that fast math does not rearrange.
Expr strict_product(const Expr& a, const Expr& b);

// Calls a C function, which may have side effects.
Expr call_function(Halide::Type result, const std::string& name, const std::vector<Expr>& arguments);
// The same for one that has none.
Expr call_pure_function(Halide::Type result, const std::string& name, const std::vector<Expr>& arguments);
// Of a C struct on the stack.
Expr address_of_struct(const std::vector<Expr>& members);

// A reduction domain whose loops have these names and extents, from the innermost out.
Halide::RDom named_domain(const std::vector<std::pair<std::string, Expr>>& loops);

}  // namespace tilesmith
