#include "generators/common/passes.h"

#include <ranges>

namespace tilesmith {

using namespace Halide;
using namespace Halide::Internal;

namespace {

constexpr const char* prefetch_marker = "tilesmith_prefetch";

// Halide's own prefetch is non-temporal, which keeps the data out of the outer caches for the next call too.
class LowerPrefetches : public IRMutator {
  using IRMutator::visit;
  Expr visit(const Let* let) override { return mutate_let<Let>(let); }
  Stmt visit(const LetStmt* let) override { return mutate_let<LetStmt>(let); }

  template <typename Node>
  decltype(Node::body) mutate_let(const Node* let) {
    if (!is_marker(let->value)) return IRMutator::visit(let);
    return mutate(substitute(let->name, let->value, let->body));
  }

  static bool is_marker(const Expr& expr) {
    const auto* call = expr.as<Call>();
    return call != nullptr && call->name == prefetch_marker;
  }

  Expr visit(const Call* call) override {
    if (!call->is_intrinsic(Call::if_then_else) || !is_marker(call->args[0])) return IRMutator::visit(call);
    const auto* load = call->args[1].as<Load>();
    if (load == nullptr) return make_zero(call->type);
    const Expr address =
        reinterpret<int64_t>(Variable::make(Handle(), load->name)) + cast<int64_t>(load->index) * load->type.bytes();
    constexpr int for_reading = 0;
    constexpr int second_level = 2;
    constexpr int as_data = 1;
    const Expr prefetch = Call::make(Int(32), "llvm.prefetch.p0",
                                     {reinterpret(Handle(), address), for_reading, second_level, as_data}, Call::Extern);
    return Call::make(call->type, Call::return_second, {prefetch, make_zero(call->type)}, Call::PureIntrinsic);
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
    lets_.push_back(let);
    Stmt result = IRMutator::visit(let);
    lets_.pop_back();
    return result;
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
    Expr whole = index;
    for (const LetStmt* let : lets_ | std::views::reverse) whole = substitute(let->name, let->value, whole);
    const Expr folded = simplify(whole % *size);
    return is_const(folded) ? folded : index;
  }

  Scope<int> sizes_;
  std::vector<const LetStmt*> lets_;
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
  // Halide deletes the code around a read that it can prove out of bounds, unless a condition guards the read.
  const Expr marker = Call::make(Bool(), prefetch_marker, {}, Call::PureExtern);
  const Expr guarded =
      Call::make(element.type(), Call::if_then_else, {marker, element, make_zero(element.type())}, Call::PureIntrinsic);
  return Call::make(value.type(), Call::return_second, {guarded, value}, Call::PureIntrinsic);
}

void add_passes(Pipeline& pipeline, const Target& target) {
  pipeline.add_custom_lowering_pass(new LowerPrefetches);
  pipeline.add_custom_lowering_pass(new UnalignOutputLoads(pipeline.outputs()[0].output_buffer().parameter()));
  pipeline.add_custom_lowering_pass(new FoldRegisterIndices);
  if (!target.has_feature(Target::AVX)) pipeline.add_custom_lowering_pass(new PreferWholeLoads);
}

}  // namespace tilesmith
