#include "generators/halide/passes.h"

#include <bit>

#include "generators/halide/half_floats.h"
#include "generators/halide/markers.h"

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
 public:
  explicit DivideNaturally(bool skips_ones = false) : skips_ones_(skips_ones) {}

 private:
  using IRMutator::visit;
  template <typename Node>
  Expr lower(const Node* node, Expr (*natural)(Expr, Expr)) {
    const bool is_by_size = node->type.is_int() && node->type.is_scalar() && !is_const(node->b);
    if (!is_by_size) return IRMutator::visit(node);
    const Expr a = mutate(node->a);
    const Expr b = mutate(node->b);
    if (!skips_ones_) return natural(a, b);
    return Call::make(node->type, Call::if_then_else, {b > 1, natural(a, b), natural(a, make_one(node->type))},
                      Call::PureIntrinsic);
  }
  Expr visit(const Div* node) override { return lower(node, div_round_to_zero); }
  Expr visit(const Mod* node) override { return lower(node, mod_round_to_zero); }

  bool skips_ones_;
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

// How many lanes a mask has, if they are the vector's first.
std::optional<Expr> leading_lanes(const Expr& mask) {
  const Expr simple = simplify(mask);
  const auto count = [](const auto* test, int inclusive) -> std::optional<Expr> {
    const Ramp* index = test == nullptr ? nullptr : test->a.template as<Ramp>();
    const Broadcast* limit = test == nullptr ? nullptr : test->b.template as<Broadcast>();
    if (index == nullptr || limit == nullptr || index->base.type() != Int(32) || !is_const_one(index->stride))
      return std::nullopt;
    return simplify(max(limit->value - index->base + inclusive, 0));
  };
  return simple.as<LT>() != nullptr ? count(simple.as<LT>(), 0) : count(simple.as<LE>(), 1);
}

// Stores the first `count` lanes, which are not all, in a piece for each bit of the count.
Stmt in_pieces(const Store& store, const Expr& first, const Expr& count) {
  const Type type = store.value.type();
  const std::string spilled = unique_name("_spilled");
  const auto run = [](const Expr& start, int lanes) {
    return lanes == 1 ? start : Ramp::make(start, make_one(start.type()), lanes);
  };
  std::vector<Stmt> steps{Store::make(spilled, store.value, run(0, type.lanes()), Parameter(),
                                      const_true(type.lanes()), ModulusRemainder())};
  for (int lanes = type.lanes() / 2; lanes > 0; lanes /= 2) {
    const Expr done = count & (type.lanes() - 2 * lanes);
    const Expr piece = Load::make(type.with_lanes(lanes), spilled, run(done, lanes), Buffer<>(), Parameter(),
                                  const_true(lanes), ModulusRemainder());
    steps.push_back(IfThenElse::make((count & lanes) != 0,
                                     Store::make(store.name, piece, run(first + done, lanes), store.param,
                                                 const_true(lanes), ModulusRemainder())));
  }
  // Halide reuses a slot of the stack for arrays of the same type, which would then stay out of registers too.
  return Allocate::make(spilled, Int(8), MemoryType::Stack, {type.lanes() * type.bytes()}, const_true(),
                        Block::make(Block::make(steps), Free::make(spilled)));
}

// A mask is nearly free only in AVX-512. AMD's AVX2 stores take dozens of cycles with one, and without masks in
// hardware LLVM tests each lane. Most vectors are whole, so test for that first. Most others are stored in
// pieces.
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
    if (has_masked_loads_ && load->type.bits() >= 32) return load;
    // An operand that a call lacks has no lane.
    const Expr has_lanes = simplify(VectorReduce::make(VectorReduce::Or, resolved(load->predicate), 1));
    const Expr partial = Call::make(load->type, Call::if_then_else, {has_lanes, load, make_zero(load->type)},
                                    Call::PureIntrinsic);
    return Call::make(load->type, Call::if_then_else, {all_of(load->predicate), whole, partial},
                      Call::PureIntrinsic);
  }

  Stmt visit(const Store* store) override {
    if (is_const_one(store->predicate) || store->value.type().is_scalar()) return IRMutator::visit(store);
    const ScopedValue<Expr> assumed(is_whole_, resolved(store->predicate));
    const Stmt whole = Store::make(store->name, mutate(store->value), store->index, store->param,
                                   const_true(store->value.type().lanes()), store->alignment);
    const auto* run = store->index.as<Ramp>();
    const std::optional<Expr> count = leading_lanes(resolved(store->predicate));
    const bool has_pieces = count && run != nullptr && is_const_one(run->stride) &&
                            std::has_single_bit(static_cast<unsigned>(run->lanes));
    return IfThenElse::make(all_of(store->predicate), whole,
                            has_pieces ? in_pieces(*store, run->base, *count) : store);
  }

  bool has_masked_loads_;
  Scope<Expr> masks_;
  Expr is_whole_;  // A mask that is known to have every lane.
};

}  // namespace

Expr dividing_naturally(const Expr& value) { return DivideNaturally(true).mutate(value); }

Stmt counted_loop(const std::string& name, const Expr& count, const Stmt& body) {
  return For::make(name, 0, count, ForType::Serial, Partition::Never, DeviceAPI::None, body);
}

void add_passes(Pipeline& pipeline, const Target& target, const std::set<std::string>& views,
                const Ranges& ranges) {
  lower_markers_in(pipeline);
  lower_half_floats_in(pipeline, target);
  for (const Func& output : pipeline.outputs()) {
    const bool is_last = output.name() == pipeline.outputs().back().name();
    pipeline.add_custom_lowering_pass(
        new ReadOutput(output.output_buffer().parameter(), is_last ? views : std::set<std::string>()));
  }
  pipeline.add_custom_lowering_pass(new KeepInRegisters);
  if (target.has_feature(Target::AVX512)) {
    pipeline.add_custom_lowering_pass(new HideConstantMasks);
  } else {
    pipeline.add_custom_lowering_pass(new PreferWholeVectors(target.has_feature(Target::AVX)));
  }
  widen_integers_in(pipeline, ranges);
  pipeline.add_custom_lowering_pass(new DivideNaturally);
}

}  // namespace tilesmith
