#include "generators/common/passes.h"



namespace tilesmith {

using namespace Halide;
using namespace Halide::Internal;

namespace {

constexpr const char* prefetch_marker = "tilesmith_prefetch";
constexpr const char* zero_marker = "tilesmith_zero";

// Halide's own prefetch is non-temporal, which keeps the data out of the outer caches for the next call too.
Expr prefetch_of(const Load& load) {
  const Expr address =
      reinterpret<int64_t>(Variable::make(Handle(), load.name)) + cast<int64_t>(load.index) * load.type.bytes();
  constexpr int for_reading = 0;
  constexpr int second_level = 2;
  constexpr int as_data = 1;
  return Call::make(Int(32), "llvm.prefetch.p0", {reinterpret(Handle(), address), for_reading, second_level, as_data},
                    Call::Extern);
}

class LowerMarkers : public IRMutator {
  using IRMutator::visit;
  Expr visit(const Call* call) override {
    if (call->name == zero_marker) return make_zero(call->type);
    if (call->name != prefetch_marker) return IRMutator::visit(call);
    const Expr value = mutate(call->args[0]);
    const auto* repeated = call->args[1].as<Broadcast>();
    const Expr element = mutate(repeated == nullptr ? call->args[1] : repeated->value);
    const auto* load = element.as<Load>();
    if (load == nullptr) return value;
    return Call::make(call->type, Call::return_second, {prefetch_of(*load), value}, Call::PureIntrinsic);
  }
};

// Halide takes a pipeline's reads of its own output for reads of an aligned allocation.
class UnalignOutputLoads : public IRMutator {
 public:
  explicit UnalignOutputLoads(Parameter output) : output_(std::move(output)) {}

 private:
  using IRMutator::visit;
  Expr visit(const Load* load) override {
    if (load->name != output_.name()) return IRMutator::visit(load);
    return Load::make(load->type, load->name, mutate(load->index), load->image, output_, mutate(load->predicate),
                      load->alignment);
  }

  Parameter output_;
};

// An Array's place adds a multiple of its size to each index. The multiple is zero, but where an edge's condition
// hides that from Halide, the array would stay in memory.
class FoldRegisterIndices : public IRMutator {
  using IRMutator::visit;
  Stmt visit(const Allocate* allocation) override {
    const int size = allocation->memory_type == MemoryType::Register ? allocation->constant_allocation_size() : 0;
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
                      mutate(load->predicate), load->alignment);
  }
  Stmt visit(const Store* store) override {
    return Store::make(store->name, mutate(store->value), fold(store->name, store->index), store->param,
                       mutate(store->predicate), store->alignment);
  }

  Expr fold(const std::string& name, const Expr& index) {
    const int* size = sizes_.find(name);
    if (size == nullptr || is_const(index)) return mutate(index);
    if (const auto* ramp = index.as<Ramp>()) return Ramp::make(fold(name, ramp->base), ramp->stride, ramp->lanes);
    if (index.type() != Int(32)) return index;
    const auto [modulus, remainder] = modulus_remainder(index, remainders_);
    return modulus % *size == 0 ? Expr(static_cast<int>(mod_imp<int64_t>(remainder, *size))) : index;
}

  Scope<int> sizes_;
  Scope<ModulusRemainder> remainders_;
};

// Without masked loads in hardware, LLVM tests each lane. Most vectors are whole, so test for that first.
class PreferWholeLoads : public IRMutator {
  using IRMutator::visit;
  Expr visit(const Load* load) override {
    if (is_const_one(load->predicate) || load->type.is_scalar()) return IRMutator::visit(load);
    const Expr whole = Load::make(load->type, load->name, load->index, load->image, load->param,
                                  const_true(load->type.lanes()), load->alignment);
    return Call::make(load->type, Call::if_then_else,
                      {VectorReduce::make(VectorReduce::And, load->predicate, 1), whole, load}, Call::PureIntrinsic);
  }
};

}  // namespace

Expr prefetching(const Expr& value, const Expr& element) {
  return Call::make(value.type(), prefetch_marker, {value, element}, Call::PureExtern);
}

Expr unknown_zero() { return Call::make(Int(32), zero_marker, {}, Call::PureIntrinsic) * 64; }

void add_passes(Pipeline& pipeline, const Target& target) {
  pipeline.add_custom_lowering_pass(new LowerMarkers);
  pipeline.add_custom_lowering_pass(new UnalignOutputLoads(pipeline.outputs()[0].output_buffer().parameter()));
  pipeline.add_custom_lowering_pass(new FoldRegisterIndices);
  if (!target.has_feature(Target::AVX)) pipeline.add_custom_lowering_pass(new PreferWholeLoads);
}

}  // namespace tilesmith
