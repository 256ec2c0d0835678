// What Halide's language cannot say. Each is a call that it leaves alone, and that a later pass replaces.
#pragma once

#include "generators/halide/expressions.h"

namespace tilesmith {

// A masked load: `element` touches no memory in the lanes where `valid` is false.
Expr load_or_zero(const Expr& valid, const Expr& element);

struct Prefetch {
  Expr element;  // One element of an array. It need not exist.
  Expr when = truth(true);
};

// `value`, after the prefetches.
Expr prefetching(Expr value, const std::vector<Prefetch>& prefetches);

// `value`. After the statement, `saved` is stored in `element`, of another array than the statement's own. That
// must not be spelled like a read in the statement, or Halide would merge the two.
Expr saving(const Expr& value, const Expr& saved, const Expr& element);

// Picks lanes of two vectors, whose lanes count on from `first` through `second`.
Expr shuffled(const Expr& first, const Expr& second, const std::vector<int>& picks);

// A vector in which each even lane has changed places with the next.
Expr swapped_pairs(const Expr& vector);

// The even lanes of one, and the odd lanes of the other. Halide would split an expression with `lane % 2` in
// two halves, which would undo the two functions above.
Expr alternating(const Expr& even, const Expr& odd);

// An index whose formula over loop variables Halide does not see until the end. Else it would simplify the
// formula anew at each use in each pass.
Expr sealed(const Expr& index);
inline Expr sealed_condition(const Expr& condition) { return sealed(select(condition, 1, 0)) == 1; }
std::vector<Expr> sealed_so_far();

// A 64-bit offset as a coordinate, which Halide holds to 32 bits. Its axis must have no extent in the Array,
// and the kernel must have 64-bit offsets.
Expr wide_index(const Expr& offset);

// A zero of which Halide knows only that it keeps an index aligned.
Expr unknown_zero();

// A loop that is named after an array whose name begins so runs once if that array's one integer is set, and
// else not at all.
inline constexpr const char* gate_name = "gate";

void lower_markers_in(Halide::Pipeline& pipeline);

}  // namespace tilesmith
