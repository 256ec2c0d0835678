// Problems in which sizes vary, such as `gemm m=1..512 n=768 k=768`.
#pragma once

#include "runtime/problem/problem.h"

namespace tilesmith {

inline constexpr int32_t max_sizes_in_range = 1 << 20;

inline bool has_range(const Problem& problem) { return !problem.range.is_empty(); }
// Of the first size that varies.
inline int32_t least_of(const Problem& ranged) { return ranged.range.sizes[0].least; }
inline int32_t size_in(const Problem& ranged, const Key& key) { return key[ranged.range.sizes[0].field]; }
inline int32_t most_of(const Problem& ranged) { return size_in(ranged, ranged.key); }
inline int32_t width_of(const Problem& problem) {
  return has_range(problem) ? most_of(problem) - least_of(problem) : 0;
}

// Null unless the field varies.
inline const OpenSize* open_size(const Range& range, int field) {
  const auto* found = std::ranges::find(range.sizes, field, &OpenSize::field);
  return found == range.sizes.end() ? nullptr : found;
}

// Gives a finished problem its range, in canonical form. Throws if the weights would vary too.
void set_range(Problem& problem, Range range);

// One of a range's problems.
Problem at_size(const Problem& ranged, int32_t size);
// Those in which one size is at its largest, and the others at their least.
std::vector<Problem> corners_of(const Problem& ranged);
// The part of the range that ends at `most`, which is above its least size.
Problem up_to(const Problem& ranged, int32_t most);

// The keys of all its sizes.
Pattern pattern_of(const Problem& problem);

}  // namespace tilesmith
