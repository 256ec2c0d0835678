#include "generators/common/passes.h"

#include "generators/common/nest.h"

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
    return save_.defined() ? Block::make(std::exchange(save_, Stmt()), result) : result;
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

// Halide takes a pipeline's reads of its own output for reads of an aligned allocation. And it tells LLVM that
// buffers with different names are apart, so a view of the output must be read under the output's.
class ReadOutput : public IRMutator {
 public:
  ReadOutput(Parameter output, std::set<std::string> views)
      : output_(std::move(output)), views_(std::move(views)) {}

 private:
  using IRMutator::visit;
  Expr visit(const Load* load) override {
    if (load->name != output_.name() && !views_.contains(load->name)) return IRMutator::visit(load);
    return Load::make(load->type, output_.name(), mutate(load->index), load->image, output_,
                      mutate(load->predicate), load->alignment);
  }

  Parameter output_;
  std::set<std::string> views_;
};

// LLVM keeps an array in registers only if its indices are constant and its loads unmasked. An Array's place
// adds a multiple of its size to each index, and an edge's condition may hide from Halide that the multiple is
// zero.
class KeepInRegisters : public IRMutator {
  using IRMutator::visit;
  Stmt visit(const Allocate* allocation) override {
    const int size =
        allocation->memory_type == MemoryType::Register ? allocation->constant_allocation_size() : 0;
    const ScopedBinding<int> binding(size > 0, sizes_, allocation->name, size);
    return IRMutator::visit(allocation);
  }
  Stmt visit(const LetStmt* let) override {
    if (let->value.type() != Int(32)) return IRMutator::visit(let);
    const ScopedBinding binding(remainders_, let->name, modulus_remainder(let->value, remainders_));
    return IRMutator::visit(let);
  }
  Expr visit(const Load* load) override {
    return Load::make(load->type, load->name, fold(load->name, load->index), load->image, load->param,
                      sizes_.contains(load->name) ? const_true(load->type.lanes()) : mutate(load->predicate),
                      load->alignment);
  }
  Stmt visit(const Store* store) override {
    return Store::make(store->name, mutate(store->value), fold(store->name, store->index), store->param,
                       mutate(store->predicate), store->alignment);
  }

  Expr fold(const std::string& name, const Expr& index) {
    const int* size = sizes_.find(name);
    if (size == nullptr || is_const(index)) return mutate(index);
    const auto* ramp = index.as<Ramp>();
    const Expr first = ramp == nullptr ? index : ramp->base;
    if (first.type() != Int(32)) return index;
    const auto [modulus, remainder] = modulus_remainder(first, remainders_);
    if (modulus % *size != 0) return index;
    const Expr folded = static_cast<int>(mod_imp<int64_t>(remainder, *size));
    return ramp == nullptr ? folded : Ramp::make(folded, ramp->stride, ramp->lanes);
  }

  Scope<int> sizes_;
  Scope<ModulusRemainder> remainders_;
};

// Halide's division takes a dozen instructions to allow for signs and zero. Kernels divide only indices by
// sizes.
class DivideNaturally : public IRMutator {
  using IRMutator::visit;
  template <typename Node>
  Expr lower(const Node* node, Expr (*natural)(Expr, Expr)) {
    const bool is_by_size = node->type == Int(32) && !is_const(node->b);
    return is_by_size ? natural(mutate(node->a), mutate(node->b)) : IRMutator::visit(node);
  }
  Expr visit(const Div* node) override { return lower(node, div_round_to_zero); }
  Expr visit(const Mod* node) override { return lower(node, mod_round_to_zero); }
};

// LLVM turns a load under a constant mask into a load and a slow vexpand.
class HideConstantMasks : public IRMutator {
  using IRMutator::visit;
  template <typename Node>
  Expr hide(const Node* node) {
    if (node->a.type().element_of() != Int(32) || node->a.type().is_scalar() || !is_const(node->a) ||
        !is_const(node->b))
      return IRMutator::visit(node);
    return Node::make(node->a,
                      node->b + Broadcast::make(Variable::make(Int(32), run_time_zero), node->type.lanes()));
  }
  Expr visit(const LT* node) override { return hide(node); }
  Expr visit(const LE* node) override { return hide(node); }
};

// A mask is nearly free only in AVX-512. AMD's AVX2 stores take dozens of cycles with one, and without masks in
// hardware LLVM tests each lane. Most vectors are whole, so test for that first.
class PreferWholeVectors : public IRMutator {
 public:
  explicit PreferWholeVectors(bool has_masked_loads) : has_masked_loads_(has_masked_loads) {}

 private:
  using IRMutator::visit;
  // Simplified, most become a test of the last lane's index.
  [[nodiscard]] Expr all_of(const Expr& mask) const {
    return simplify(VectorReduce::make(VectorReduce::And, resolved(mask), 1));
  }

  [[nodiscard]] Expr resolved(const Expr& mask) const {
    const auto* variable = mask.as<Variable>();
    const Expr* value = variable == nullptr ? nullptr : masks_.find(variable->name);
    return value == nullptr ? mask : *value;
  }

  Stmt visit(const LetStmt* let) override {
    const ScopedBinding binding(let->value.type().is_bool(), masks_, let->name, let->value);
    return IRMutator::visit(let);
  }

  Expr visit(const Load* load) override {
    if (is_const_one(load->predicate) || load->type.is_scalar()) return IRMutator::visit(load);
    Expr whole = Load::make(load->type, load->name, load->index, load->image, load->param,
                            const_true(load->type.lanes()), load->alignment);
    if (is_whole_.defined() && equal(resolved(load->predicate), is_whole_)) return whole;
    if (has_masked_loads_) return load;
    return Call::make(load->type, Call::if_then_else, {all_of(load->predicate), whole, load},
                      Call::PureIntrinsic);
  }

  Stmt visit(const Store* store) override {
    if (is_const_one(store->predicate) || store->value.type().is_scalar()) return IRMutator::visit(store);
    const ScopedValue<Expr> assumed(is_whole_, resolved(store->predicate));
    const Stmt whole = Store::make(store->name, mutate(store->value), store->index, store->param,
                                   const_true(store->value.type().lanes()), store->alignment);
    return IfThenElse::make(all_of(store->predicate), whole, store);
  }

  bool has_masked_loads_;
  Scope<Expr> masks_;
  Expr is_whole_;  // A mask that is known to have every lane.
};

}  // namespace

Expr prefetching(Expr value, const std::vector<Prefetch>& prefetches) {
  for (const auto& [element, when] : prefetches)
    value = Call::make(value.type(), prefetch_marker, {value, element, when}, Call::PureExtern);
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

Expr wide_index(const Expr& offset) {
  return promise_clamped(Call::make(Int(32), wide_marker, {offset}, Call::PureExtern), 0, 1);
}

Expr unknown_zero() {
  // A pointer has no bounds. Without one, the call would count as a single value, which Halide's checks then
  // reveal.
  const Expr pointer = Call::make(Handle(), zero_marker, {}, Call::PureIntrinsic);
  return Call::make(Int(32), zero_marker, {pointer}, Call::PureIntrinsic) * 64;
}

Expr dividing_naturally(const Expr& value) { return DivideNaturally().mutate(value); }

void add_passes(Pipeline& pipeline, const Target& target, const std::set<std::string>& views) {
  pipeline.add_custom_lowering_pass(new LowerMarkers);
  for (const Func& output : pipeline.outputs()) {
    const bool is_last = output.name() == pipeline.outputs().back().name();
    pipeline.add_custom_lowering_pass(
        new ReadOutput(output.output_buffer().parameter(), is_last ? views : std::set<std::string>()));
  }
  pipeline.add_custom_lowering_pass(new KeepInRegisters);
  pipeline.add_custom_lowering_pass(new DivideNaturally);
  if (target.has_feature(Target::AVX512)) {
    pipeline.add_custom_lowering_pass(new HideConstantMasks);
  } else {
    pipeline.add_custom_lowering_pass(new PreferWholeVectors(target.has_feature(Target::AVX)));
  }
}

}  // namespace tilesmith
