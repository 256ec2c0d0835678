#include "generators/halide/widening.h"

namespace tilesmith {

using namespace Halide;
using namespace Halide::Internal;

namespace {

bool is_integer(const Expr& value) { return value.type().element_of() == Int(32); }
bool fits(const ConstantInterval& range) { return Int(32).can_represent(range); }

// NOLINTBEGIN(misc-no-recursion): formulas are trees.
Expr in_bits(int bits, const Expr& value) {
  if (value.type().bits() == bits) return value;
  // Codegen finds a dense access by its ramp.
  if (const auto* ramp = value.as<Ramp>())
    return Ramp::make(in_bits(bits, ramp->base), in_bits(bits, ramp->stride), ramp->lanes);
  return cast(value.type().with_bits(bits), value);
}

// A 32-bit formula's true value, which has 64 bits exactly if its range does not fit.
struct Integer {
  Expr value;
  ConstantInterval range;
};

// `make` takes two values of one type.
Integer combined(const Integer& a, const Integer& b, const ConstantInterval& range, const auto& make) {
  const int bits = fits(a.range) && fits(b.range) && fits(range) ? 32 : 64;
  return {in_bits(fits(range) ? 32 : 64, make(in_bits(bits, a.value), in_bits(bits, b.value))), range};
}

// A mask compares a run of indices with a limit. Their distance, once it is clamped, needs no 64-bit lanes. It
// is compared with zero, since LLVM would move any other comparison into the loop that uses the mask.
std::optional<std::pair<Expr, Expr>> as_distances_and_zero(const Expr& indices, const Expr& limits) {
  const auto* run = indices.as<Ramp>();
  const auto* limit = limits.as<Broadcast>();
  const auto stride = run == nullptr ? std::nullopt : as_const_int(run->stride);
  constexpr int64_t far = 1 << 30;
  if (!stride || limit == nullptr || run->base.type().is_vector() || std::abs(*stride) >= far / run->lanes)
    return std::nullopt;
  const Expr distance = max(min(run->base - limit->value, Expr(far)), Expr(-far));
  return std::pair(Ramp::make(in_bits(32, distance), static_cast<int>(*stride), run->lanes),
                   Broadcast::make(0, run->lanes));
}

class WidenIntegers : public IRMutator {
 public:
  explicit WidenIntegers(const Ranges& outer) { ranges_.set_containing_scope(&outer); }

  Integer integer(const Expr& formula) {
    if (const auto* variable = formula.as<Variable>()) {
      const ConstantInterval* range = ranges_.find(variable->name);
      if (range != nullptr && !fits(*range))
        return {Variable::make(formula.type().with_bits(64), variable->name), *range};
    }
    if (const auto* node = formula.as<Add>()) return arithmetic(node, std::plus());
    if (const auto* node = formula.as<Sub>()) return arithmetic(node, std::minus());
    if (const auto* node = formula.as<Mul>()) return arithmetic(node, std::multiplies());
    if (const auto* node = formula.as<Div>()) return arithmetic(node, std::divides());
    if (const auto* node = formula.as<Mod>()) return arithmetic(node, std::modulus());
    if (const auto* node = formula.as<Min>()) return arithmetic(node, [](auto a, auto b) { return min(a, b); });
    if (const auto* node = formula.as<Max>()) return arithmetic(node, [](auto a, auto b) { return max(a, b); });
    if (const Call* call = Call::as_intrinsic(formula, {Call::shift_left, Call::shift_right});
        call != nullptr && is_const(call->args[1]))
      return shift(*call);
    if (const auto* node = formula.as<Select>()) return choice(*node);
    if (const auto* node = formula.as<Ramp>()) return run(*node);
    if (const auto* node = formula.as<Broadcast>()) {
      const auto [value, range] = integer(node->value);
      return {Broadcast::make(value, node->lanes), range};
    }
    if (const auto* let = formula.as<Let>()) {
      ConstantInterval range;
      const Expr value = rebound(let, [&](const Expr& body) {
        const Integer inner = integer(body);
        range = inner.range;
        return inner.value;
      });
      return {value, range};
    }
    const Expr value = IRMutator::mutate(formula);
    return {value, ConstantInterval::make_intersection(constant_integer_bounds(value, ranges_),
                                                       ConstantInterval::bounds_of_type(Int(32)))};
  }

  // For a use that takes either width.
  Expr exact(const Expr& formula) { return is_integer(formula) ? integer(formula).value : mutate(formula); }

  // What must have 32 bits is a loop's count or a call's argument, and the problem's limits bound those.
  Expr mutate(const Expr& formula) override {
    return formula.defined() && is_integer(formula) ? in_bits(32, integer(formula).value)
                                                    : IRMutator::mutate(formula);
  }
  using IRMutator::mutate;

 private:
  using IRMutator::visit;

  template <typename Node>
  Integer arithmetic(const Node* node, const auto& of_ranges) {
    const Integer a = integer(node->a);
    const Integer b = integer(node->b);
    return combined(a, b, of_ranges(a.range, b.range), Node::make);
  }

  // Lowering has turned some products and quotients of vectors into these.
  Integer shift(const Call& call) {
    const Integer a = integer(call.args[0]);
    const Integer b = integer(simplify(cast(call.type, call.args[1])));
    const auto shifted = [&](const auto& value, const auto& bits) {
      return call.is_intrinsic(Call::shift_left) ? value << bits : value >> bits;
    };
    return combined(a, b, shifted(a.range, b.range), shifted);
  }

  Integer choice(const Select& node) {
    const Integer a = integer(node.true_value);
    const Integer b = integer(node.false_value);
    return combined(
        a, b, ConstantInterval::make_union(a.range, b.range),
        [&](const Expr& one, const Expr& other) { return Select::make(mutate(node.condition), one, other); });
  }

  Integer run(const Ramp& node) {
    const Integer base = integer(node.base);
    const Integer stride = integer(node.stride);
    return combined(base, stride, base.range + stride.range * ConstantInterval(0, node.lanes - 1),
                    [&](const Expr& first, const Expr& step) { return Ramp::make(first, step, node.lanes); });
  }

  template <typename Binding>
  decltype(Binding::body) rebound(const Binding* let, const auto& of_body) {
    const Integer own = is_integer(let->value) ? integer(let->value) : Integer{mutate(let->value), {}};
    const ScopedBinding binding(is_integer(let->value), ranges_, let->name, own.range);
    return Binding::make(let->name, own.value, of_body(let->body));
  }

  template <typename Node>
  Expr compared(const Node* node) {
    if (!is_integer(node->a)) return IRMutator::visit(node);
    const Integer a = integer(node->a);
    const Integer b = integer(node->b);
    if (fits(a.range) && fits(b.range)) return Node::make(a.value, b.value);
    const Expr left = in_bits(64, a.value);
    const Expr right = in_bits(64, b.value);
    if (const auto mask = as_distances_and_zero(left, right)) return Node::make(mask->first, mask->second);
    if (const auto mask = as_distances_and_zero(right, left)) return Node::make(mask->second, mask->first);
    // Codegen would put a test for a constant on the right into a 32-bit switch.
    return std::is_same_v<Node, EQ> ? Node::make(right, left) : Node::make(left, right);
  }

  Expr visit(const EQ* node) override { return compared(node); }
  Expr visit(const NE* node) override { return compared(node); }
  Expr visit(const LT* node) override { return compared(node); }
  Expr visit(const LE* node) override { return compared(node); }
  Expr visit(const GT* node) override { return compared(node); }
  Expr visit(const GE* node) override { return compared(node); }

  Expr visit(const Cast* node) override {
    const Expr value = exact(node->value);
    return value.type() == node->type ? value : Cast::make(node->type, value);
  }

  Expr visit(const Let* let) override {
    return rebound(let, [&](const Expr& body) { return mutate(body); });
  }
  Stmt visit(const LetStmt* let) override {
    return rebound(let, [&](const Stmt& body) { return mutate(body); });
  }

  Expr visit(const Load* load) override {
    return Load::make(load->type, load->name, exact(load->index), load->image, load->param,
                      mutate(load->predicate), load->alignment);
  }
  Stmt visit(const Store* store) override {
    return Store::make(store->name, mutate(store->value), exact(store->index), store->param,
                       mutate(store->predicate), store->alignment);
  }

  Stmt visit(const For* loop) override {
    const ConstantInterval first = integer(loop->min).range;
    const ConstantInterval last = first + max(integer(loop->extent).range - 1, 0);
    const ScopedBinding binding(ranges_, loop->name,
                                ConstantInterval::make_intersection(ConstantInterval::make_union(first, last),
                                                                    ConstantInterval::bounds_of_type(Int(32))));
    return IRMutator::visit(loop);
  }

  Ranges ranges_;
};

// NOLINTEND(misc-no-recursion)

}  // namespace

ConstantInterval range_of(const Expr& formula, const Ranges& ranges) {
  return WidenIntegers(ranges).integer(formula).range;
}

Expr widened(const Expr& formula, const Ranges& ranges) { return WidenIntegers(ranges).exact(formula); }

void widen_integers_in(Pipeline& pipeline, const Ranges& ranges) {
  pipeline.add_custom_lowering_pass(new WidenIntegers(ranges));
}

}  // namespace tilesmith
