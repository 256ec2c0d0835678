#include "generators/halide/markers.h"

#include "generators/halide/half_floats.h"

namespace tilesmith {

using namespace Halide;
using namespace Halide::Internal;

namespace {

constexpr const char* prefetch_marker = "tilesmith_prefetch";
constexpr const char* saving_marker = "tilesmith_saving";
constexpr const char* shuffle_marker = "tilesmith_shuffle";
constexpr const char* swap_marker = "tilesmith_swap";
constexpr const char* alternating_marker = "tilesmith_alternating";
constexpr const char* sealed_marker = "tilesmith_sealed";
constexpr const char* wide_marker = "tilesmith_wide";
constexpr const char* zero_marker = "tilesmith_zero";

struct SealedFormula {
  std::vector<std::string> variables;
  Expr formula;
};
std::vector<SealedFormula> sealed_formulas;  // A process compiles one kernel.

class FindLoopVariables : public IRGraphVisitor {
 public:
  std::set<std::string> names;

 private:
  using IRGraphVisitor::visit;
  void visit(const Variable* variable) override {
    if (!variable->param.defined() && !bound_.contains(variable->name)) names.insert(variable->name);
  }
  void visit(const Let* let) override {
    bound_.insert(let->name);
    IRGraphVisitor::visit(let);
  }
  std::set<std::string> bound_;
};

// Halide's own prefetch is non-temporal, which keeps the data out of the outer caches for the next call too.
Expr prefetch_of(const Load& load) {
  const Expr address =
      reinterpret<int64_t>(Variable::make(Handle(), load.name)) + cast<int64_t>(load.index) * load.type.bytes();
  constexpr int for_reading = 0;
  constexpr int second_level = 2;
  constexpr int as_data = 1;
  const Expr call =
      Call::make(Int(32), "llvm.prefetch.p0",
                 {reinterpret(Handle(), address), for_reading, second_level, as_data}, Call::Extern);
  return Call::make(Int(32), Call::return_second, {call, 0},
                    Call::PureIntrinsic);  // The intrinsic has no value.
}

Expr unbroadcast(const Expr& value) {
  const auto* repeated = value.as<Broadcast>();
  return repeated == nullptr ? value : repeated->value;
}

class LowerMarkers : public IRMutator {
  using IRMutator::visit;
  Stmt visit(const Store* store) override {
    Stmt result = IRMutator::visit(store);
    return save_.defined() ? Block::make(result, std::exchange(save_, Stmt())) : result;
  }

  Stmt visit(const For* loop) override {
    const std::string variable = loop->name.substr(loop->name.rfind('.') + 1);
    if (!variable.starts_with(gate_name)) return IRMutator::visit(loop);
    const Expr flag = Load::make(Int(32), variable.substr(0, variable.rfind('_')), 0, Buffer<>(), Parameter(),
                                 const_true(), ModulusRemainder());
    return IfThenElse::make(flag != 0, mutate(substitute(loop->name, 0, loop->body)));
  }

  // A zero that went into a parallel task through its closure would stay unknown to LLVM too.
  Stmt visit(const LetStmt* let) override {
    const Expr value = mutate(let->value);
    if (value.type().is_int() && value.type().is_scalar() && is_const(simplify(value)))
      return mutate(substitute(let->name, simplify(value), let->body));
    return LetStmt::make(let->name, value, mutate(retyped(let, value)));
  }

  // Halide may have named the marker, so it stays a 64-bit value from wherever it is to the cast that widens
  // it.
  Expr visit(const Cast* cast) override {
    const Expr value = mutate(cast->value);
    return value.type() == cast->type ? value : Cast::make(cast->type, value);
  }
  Expr visit(const Let* let) override {
    const Expr value = mutate(let->value);
    return Let::make(let->name, value, mutate(retyped(let, value)));
  }
  template <typename Binding>
  static decltype(Binding::body) retyped(const Binding* let, const Expr& value) {
    return value.type() == let->value.type()
               ? let->body
               : substitute(let->name, Variable::make(value.type(), let->name), let->body);
  }

  Expr save(const Call& call) {
    Expr value = mutate(call.args[0]);
    const Expr element = mutate(call.args[2]);
    const Load& place = *element.as<Load>();
    const Stmt store = Store::make(place.name, mutate(call.args[1]), place.index, place.param, place.predicate,
                                   place.alignment);
    save_ = save_.defined() ? Block::make(save_, store) : store;
    return value;
  }

  Expr unseal(const Call& call) {
    const auto& [variables, formula] = sealed_formulas[as_const_int(call.args[0]).value()];
    std::map<std::string, Expr> values;
    for (size_t i = 0; i < variables.size(); ++i) values[variables[i]] = call.args[i + 1];
    return mutate(substitute(values, formula));
  }

  Expr shuffle(const Call& call) {
    const std::string& letters = unbroadcast(call.args[2]).as<StringImm>()->value;
    std::vector<int> picks;
    for (const char letter : letters) picks.push_back(letter - 'A');
    return Shuffle::make({mutate(call.args[0]), mutate(call.args[1])}, picks);
  }

  static Expr swap_pairs(const Expr& vector) {
    std::vector<int> picks(vector.type().lanes());
    for (int i = 0; i < std::ssize(picks); ++i) picks[i] = i ^ 1;
    return picks.size() == 1 ? vector : Shuffle::make({vector}, picks);
  }

  static Expr alternate(const Expr& even, const Expr& odd) {
    const int lanes = even.type().lanes();
    std::vector<int> picks(lanes);
    for (int i = 0; i < lanes; ++i) picks[i] = i + i % 2 * lanes;
    return Shuffle::make({even, odd}, picks);
  }

  Expr visit(const Call* call) override {
    if (call->name == alternating_marker) return alternate(mutate(call->args[0]), mutate(call->args[1]));
    if (call->name == swap_marker) return swap_pairs(mutate(call->args[0]));
    if (call->name == wide_marker) return mutate(call->args[0]);
    if (call->name == zero_marker) return make_zero(call->type);
    if (call->name == sealed_marker) return unseal(*call);
    if (call->name == shuffle_marker) return shuffle(*call);
    if (call->name == saving_marker) return save(*call);
    if (call->name != prefetch_marker) return IRMutator::visit(call);
    Expr value = mutate(call->args[0]);
    const Expr element = mutate(unbroadcast(call->args[1]));
    const auto* load = element.as<Load>();
    if (load == nullptr) return value;
    const Expr prefetch =
        Call::make(Int(32), Call::if_then_else, {mutate(unbroadcast(call->args[2])), prefetch_of(*load), 0},
                   Call::PureIntrinsic);
    return Call::make(call->type, Call::return_second, {prefetch, value}, Call::PureIntrinsic);
  }

  Stmt save_;
};

}  // namespace

Expr load_or_zero(const Expr& valid, const Expr& element) {
  const Expr load = as_stored(element);
  // The vectorizer turns this form, which Halide's own PredicateLoads also uses, into a predicated load.
  const Expr masked = Call::make(load.type(), Call::if_then_else, {valid, load}, Call::PureIntrinsic);
  return with_stored(element, select(valid, masked, make_zero(load.type())));
}

Expr prefetching(Expr value, const std::vector<Prefetch>& prefetches) {
  for (const auto& [element, when] : prefetches)
    value = Call::make(value.type(), prefetch_marker, {value, as_stored(element), when}, Call::PureExtern);
  return value;
}

Expr saving(const Expr& value, const Expr& saved, const Expr& element) {
  return Call::make(value.type(), saving_marker, {value, saved, element}, Call::PureExtern);
}

Expr shuffled(const Expr& first, const Expr& second, const std::vector<int>& picks) {
  std::string letters;
  for (const int pick : picks) letters += static_cast<char>('A' + pick);
  // The lane keeps it a vector where both operands turn out to be constants.
  return Call::make(first.type(), shuffle_marker, {first, second, letters, lane}, Call::PureExtern);
}

Expr swapped_pairs(const Expr& vector) {
  return Call::make(vector.type(), swap_marker, {vector}, Call::PureExtern);
}

Expr alternating(const Expr& even, const Expr& odd) {
  return Call::make(even.type(), alternating_marker, {even, odd, lane}, Call::PureExtern);
}

Expr sealed(const Expr& index) {
  Expr formula = simplify(index);
  if (is_const(formula) || formula.as<Variable>() != nullptr) return formula;
  FindLoopVariables found;
  formula.accept(&found);
  std::vector<Expr> arguments{static_cast<int>(sealed_formulas.size())};
  for (const std::string& name : found.names) arguments.emplace_back(Var(name));
  sealed_formulas.push_back({{found.names.begin(), found.names.end()}, formula});
  return Call::make(Int(32), sealed_marker, arguments, Call::PureExtern);
}

std::vector<Expr> sealed_so_far() {
  std::vector<Expr> formulas(sealed_formulas.size());
  std::ranges::transform(sealed_formulas, formulas.begin(), &SealedFormula::formula);
  return formulas;
}

Expr wide_index(const Expr& offset) {
  return promise_clamped(Call::make(Int(32), wide_marker, {offset}, Call::PureExtern), 0, 1);
}

Expr unknown_zero() {
  // A pointer has no bounds. Without one, the call would count as a single value, which Halide's checks then
  // reveal.
  const Expr pointer = Call::make(Handle(), zero_marker, {}, Call::PureIntrinsic);
  return Call::make(Int(32), zero_marker, {pointer}, Call::PureIntrinsic) * 64;
}

void lower_markers_in(Pipeline& pipeline) { pipeline.add_custom_lowering_pass(new LowerMarkers); }

}  // namespace tilesmith
