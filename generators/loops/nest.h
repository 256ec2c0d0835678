// Loop nests with explicit tile coordinates.
//
// Halide's splits handle a ragged edge by recomputing or by padding the output, and a kernel may do neither. So
// a stage is one update whose reduction domain is its loop nest, and whose edges are predicates. Generators
// write plain Exprs over Vars; a Nest turns them into that update.
#pragma once

#include "generators/halide/half_floats.h"

namespace tilesmith {

// The loops around `lane` in every stage: over a tile's vectors, and over its rows.
inline const Var vec("vec");
inline const Var row("row");
// The outermost loop of every stage on the CPU, which threads share.
inline const Var task("task");

// `reduced` folds a vector's lanes into one element.
enum class Run : uint8_t { serial, vectorized, unrolled, reduced, parallel, gpu_blocks, gpu_threads };

struct Loop {
  Var var;
  Expr extent;
  Run run = Run::serial;
};

// Loops are listed from the innermost out. An iteration runs where every condition holds.
struct Loops {
  std::vector<Loop> loops;
  std::vector<Expr> conditions;
};

inline Loops operator+(Loops inner, const Loops& outer) {
  inner.loops.insert(inner.loops.end(), outer.loops.begin(), outer.loops.end());
  inner.conditions.insert(inner.conditions.begin(), outer.conditions.begin(), outer.conditions.end());
  return inner;
}

// One value that something takes, and where it does.
struct Case {
  int value;
  Expr applies;
};

// Gives each case its own copy of `loops`, in which the result is a constant.
Expr branch(const std::string& name, std::vector<Case> cases, Loops& loops);
inline Expr branch(const std::string& name, const Expr& condition, Loops& loops) {
  return branch(name, {{0, !condition}, {1, condition}}, loops) == 1;
}

// A Func that exists once for each iteration of some enclosing loops, whose variables are its `place`.
struct Array {
  Func func;
  std::vector<Var> place;
  // If given, accesses are promised to stay within them. Bounds inference does not see that masks ensure it.
  std::vector<Expr> extents;
  std::map<std::string, Halide::LoopLevel> enclosing;  // The loops of `place`, by name.
  std::vector<Expr> conditions;                        // Theirs.
  Halide::Type type;  // If it is a 16-bit float, the array is still read and written in f32.

  [[nodiscard]] std::vector<Expr> coordinates(std::vector<Expr> at) const;
  [[nodiscard]] Expr operator()(std::vector<Expr> at) const {
    return from_storage(type, func(coordinates(std::move(at))));
  }
};

// An array whose contents a Nest will define.
Array blank_array(const std::string& name, const std::vector<Expr>& extents, const std::vector<Var>& place,
                  Halide::Type type);

// Allocates exactly the array's extents, and once for its whole place.
void fix_storage(Array& array, Halide::MemoryType memory);

class Nest {
 public:
  Nest(Array target, Loops outer)
      : target_(std::move(target)), outer_(std::move(outer) + Loops{{}, target_.conditions}) {}

  [[nodiscard]] const Array& target() const { return target_; }
  // Here and below, `var` may also be a loop that encloses the target.
  [[nodiscard]] Halide::LoopLevel inside(const Var& var) const;
  // The variables of the loop `var` and of all that enclose it.
  [[nodiscard]] std::vector<Var> place_inside(const Var& var) const;

  // A small array, in registers as far as they go, that each iteration computes before it stores.
  [[nodiscard]] Array local(const std::string& name, const std::vector<Loop>& shape, const Expr& value) const;

  // An array that is filled at the start of each iteration of the loop `var`.
  [[nodiscard]] Array scratch(const std::string& name, const std::vector<Expr>& extents, const Var& var,
                              Halide::MemoryType memory, Halide::Type type = Halide::Float(32)) const;

  // The nest with `inner` loops, which it enters only where `condition` holds. Halide would test a condition
  // that reads an array anew at each store, and compute the stores' operands regardless.
  [[nodiscard]] Nest gated(const Expr& condition, const Loops& inner) const;

  // Defines target(at) = value, over `inner` within the nest's own loops.
  void store(const Loops& inner, const std::vector<Expr>& at, const Expr& value) const;

 private:
  Array target_;
  Loops outer_;
  Expr gate_;  // Only to make Halide keep the flag.
};

inline Expr zero_like(const Expr& value) { return constant_of(value.type(), 0); }
inline Expr only_if(const Expr& condition, const Expr& value) {
  return select(condition, value, zero_like(value));
}

inline Run unrolled_up_to(int most, const Expr& extent) {
  return known(extent).value_or(INT32_MAX) <= most ? Run::unrolled : Run::serial;
}
inline Expr ceil_div(const Expr& a, const Expr& b) { return simplified((a + b - 1) / b); }
inline Expr round_up(const Expr& a, const Expr& b) { return simplified(ceil_div(a, b) * b); }

// The size of the fewest nearly equal shares of `total` that have at most `most`.
inline Expr even_share(const Expr& total, const Expr& most) { return ceil_div(total, ceil_div(total, most)); }

inline constexpr int cache_line = 16;  // Floats.

// An odd number of cache lines, so that the rows of an array spread over every set of the cache.
inline Expr odd_lines(const Expr& floats) { return (ceil_div(floats, cache_line) / 2 * 2 + 1) * cache_line; }

// A vector's index in its first lane.
Expr first_lane(const Expr& index);

// Whether `index`, which counts in whole groups of `group`, is below `extent`; constant if the groups fit.
Expr below(const Expr& index, const Expr& extent, int group);

// The index of a dense vector that starts at `first` where `is_needed`, and else at zero. A load whose masked
// lanes lie in an unmapped page takes hundreds of cycles.
Expr index_if(const Expr& is_needed, const Expr& first);

}  // namespace tilesmith
