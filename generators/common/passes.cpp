#include "generators/common/passes.h"

#include "generators/common/markers.h"

namespace tilesmith {

using namespace Halide;
using namespace Halide::Internal;

namespace {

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

Expr dividing_naturally(const Expr& value) { return DivideNaturally().mutate(value); }

void add_passes(Pipeline& pipeline, const Target& target, const std::set<std::string>& views) {
  lower_markers_in(pipeline);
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
