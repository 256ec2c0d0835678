#include "generators/loops/nest.h"

#include <algorithm>

#include "generators/halide/markers.h"

namespace tilesmith {

using namespace Halide;

namespace {

template <typename Schedulable>
void apply(Schedulable& stage, const VarOrRVar& var, Run run) {
  if (run == Run::vectorized) stage.vectorize(var);
  if (run == Run::unrolled) stage.unroll(var);
  if constexpr (std::is_same_v<Schedulable, Stage>) {
    if (run == Run::reduced) stage.atomic().vectorize(var);
  }
  if (run == Run::parallel) stage.parallel(var);
  if (run == Run::gpu_blocks) stage.gpu_blocks(var);
  if (run == Run::gpu_threads) stage.gpu_threads(var);
}

template <typename T>
std::vector<T> joined(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string loop_name(const Var& var) { return var.name() + "_loop"; }

}  // namespace

// An unrolled loop of which one iteration runs compiles far faster than a stage for each case, whose bounds
// Halide would merge in exponential time.
Expr branch(const std::string& name, std::vector<Case> cases, Loops& loops) {
  std::erase_if(cases, [](const Case& one) { return is_never(one.applies); });
  if (cases.size() == 1) return cases[0].value;
  const Var choice(name);
  std::vector<Expr> values;
  std::vector<Expr> applies;
  for (const Case& one : cases) {
    values.emplace_back(one.value);
    applies.push_back(one.applies);
  }
  loops.loops.push_back({choice, static_cast<int>(cases.size()), Run::unrolled});
  loops.conditions.push_back(mux(choice, applies));
  return mux(choice, values);
}

std::vector<Expr> Array::coordinates(std::vector<Expr> at) const {
  // Hiding the index spares Halide inferring its bounds, which is slow. It also keeps Halide from deleting the
  // code around a masked read or a prefetch that it can prove out of bounds.
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    at[axis] = promised_below(at[axis] + unknown_zero(), extents[axis]);
  }
  at.insert(at.end(), place.begin(), place.end());
  return at;
}

Array blank_array(const std::string& name, const std::vector<Expr>& extents, const std::vector<Var>& place,
                  Type type) {
  std::vector<Var> axes;
  axes.reserve(extents.size());
  for (size_t axis = 0; axis < extents.size(); ++axis) axes.emplace_back("axis" + std::to_string(axis));
  Array array{.func = Func(name), .place = place, .extents = extents, .type = type};
  array.func(joined(axes, place)) = undef(storage_for(type));
  return array;
}

void fix_storage(Array& array, MemoryType memory) {
  const std::vector<Var> axes = array.func.args();
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (axis < array.extents.size()) {
      array.func.bound(axes[axis], 0, simplified(array.extents[axis]));
    } else {
      array.func.bound_extent(axes[axis], 1);
    }
  }
  array.func.store_in(memory);
}

Array Nest::scratch(const std::string& name, const std::vector<Expr>& extents, const Var& var,
                    MemoryType memory, Type type) const {
  Array array = blank_array(name, extents, place_inside(var), type);
  for (const Var& outer : array.place) array.enclosing.emplace(outer.name(), inside(outer));
  // Halide drops a condition that an inner loop's implies, and would then fill the array where it does not
  // hold.
  std::vector<Var> inner = outer_.loops.empty() ? target_.place : place_inside(outer_.loops[0].var);
  inner.resize(inner.size() - array.place.size());
  for (const Expr& condition : outer_.conditions) {
    if (std::ranges::none_of(inner, [&](const Var& loop) { return uses(condition, loop); }))
      array.conditions.push_back(condition);
  }
  array.func.compute_at(inside(var));
  fix_storage(array, memory);
  return array;
}

LoopLevel Nest::inside(const Var& var) const {
  const auto enclosing = target_.enclosing.find(var.name());
  return enclosing == target_.enclosing.end() ? LoopLevel(target_.func, RVar(loop_name(var)))
                                              : enclosing->second;
}

std::vector<Var> Nest::place_inside(const Var& var) const {
  std::vector<Var> place;
  place.reserve(outer_.loops.size());
  for (const Loop& loop : outer_.loops) place.push_back(loop.var);
  place = joined(place, target_.place);
  place.erase(place.begin(), std::ranges::find(place, var.name(), &Var::name));
  return place;
}

Array Nest::local(const std::string& name, const std::vector<Loop>& shape, const Expr& value) const {
  const Var& innermost = outer_.loops.front().var;
  Array array{.func = Func(name), .place = place_inside(innermost), .type = value.type()};
  std::vector<Var> axes;
  axes.reserve(shape.size());
  for (const Loop& loop : shape) axes.push_back(loop.var);
  array.func(joined(axes, array.place)) = value;
  array.func.compute_at(inside(innermost)).store_in(MemoryType::Register).never_partition_all();
  for (const Loop& loop : shape) apply(array.func.bound(loop.var, 0, loop.extent), loop.var, loop.run);
  for (const Var& var : array.place) array.func.bound_extent(var, 1);
  return array;
}

Nest Nest::gated(const Expr& condition, const Loops& inner) const {
  const Var& innermost = outer_.loops.empty() ? target_.place.front() : outer_.loops.front().var;
  const Array flag = scratch(gate_name, {1}, innermost, MemoryType::Register, Int(32));
  Nest(flag, {}).store({}, {0}, cast<int32_t>(condition));
  Nest nest = *this;
  // Halide would remove a loop of one iteration.
  nest.outer_ = inner + Loops{{{Var(flag.func.name()), 2}}} + outer_;
  nest.gate_ = flag({0}) != 0;
  return nest;
}

void Nest::store(const Loops& inner, const std::vector<Expr>& at, const Expr& value) const {
  const std::vector<Loop> loops = joined(inner.loops, outer_.loops);
  std::vector<std::pair<std::string, Expr>> variables;
  variables.reserve(loops.size());
  for (const Loop& loop : loops) variables.emplace_back(loop_name(loop.var), loop.extent);
  RDom domain = named_domain(variables);

  std::map<std::string, Expr> bindings;
  for (size_t i = 0; i < loops.size(); ++i) bindings[loops[i].var.name()] = domain[static_cast<int>(i)];
  const auto bound = [&](const Expr& expr) { return substituted(bindings, expr); };
  for (const Expr& condition : joined(outer_.conditions, inner.conditions)) domain.where(bound(condition));
  if (gate_.defined()) domain.where(bound(gate_));

  std::vector<Expr> site = target_.coordinates(at);
  std::ranges::transform(site, site.begin(), bound);

  Func func = target_.func;
  func(site) = bound(to_storage(target_.type, value));
  Stage stage = func.update(func.num_update_definitions() - 1);
  stage.allow_race_conditions().never_partition_all();
  for (size_t i = 0; i < loops.size(); ++i) apply(stage, domain[static_cast<int>(i)], loops[i].run);
}

Expr first_lane(const Expr& index) { return substituted(lane, 0, index); }

Expr below(const Expr& index, const Expr& extent, int group) {
  return known(extent % group) == 0 ? truth(true) : index < extent;
}

Expr index_if(const Expr& is_needed, const Expr& first) { return select(is_needed, first, 0) + lane; }

}  // namespace tilesmith
