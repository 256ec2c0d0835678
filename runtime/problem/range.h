// Problems in which one size varies, such as `gemm m=1..512 n=768 k=768`.
#pragma once

#include "runtime/problem/problem.h"

namespace tilesmith {

inline constexpr int32_t max_sizes_in_range = 1 << 20;

inline bool has_range(const Problem& problem) { return problem.range.field != 0; }
inline int32_t most_of(const Problem& ranged) { return ranged.key[ranged.range.field]; }
inline int32_t width_of(const Problem& problem) {
  return has_range(problem) ? most_of(problem) - problem.range.least : 0;
}

// Gives a finished problem its range, in canonical form. Throws if the weights would vary too.
void set_range(Problem& problem, Range range);

// One of a range's problems.
Problem at_size(const Problem& ranged, int32_t size);
// The part of the range that ends at `most`, which is above its least size.
Problem up_to(const Problem& ranged, int32_t most);

// The keys of all its sizes.
Pattern pattern_of(const Problem& problem);

}  // namespace tilesmith
