#pragma once

#include "generators/matmul/blocking.h"

namespace tilesmith {

// In a block of so few terms, the next panel is due before memory could answer, so the next block is
// prefetched.
inline constexpr int most_terms_fetched_ahead = 32;

// Has the tile prefetch the operands that the `prefetch` knob names: what the next tiles read in place or
// write, or what the next packing step reads.
void add_prefetches(const Blocking& blocks, std::string_view knob, MicroKernel& sum);

}  // namespace tilesmith
