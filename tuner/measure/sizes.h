// The sizes at which a range is tuned, timed and checked. A problem without a range is its own only size.
#pragma once

#include "runtime/problem/range.h"

namespace tilesmith {

inline constexpr size_t most_pieces = 8;

// The ranges that each get a kernel: the whole, and then ever smaller ones that begin where it does. A size
// runs on the narrowest, so any but the first may be left out of a library.
std::vector<Problem> pieces_of(const Problem& problem);

// Up to three, from the sizes that the next piece leaves to this one.
std::vector<Problem> timed_sizes(const Problem& problem);
// Geometric means over those, as a range's times are.
double timed_flops(const Problem& problem);
double timed_bytes(const Problem& problem);

// The first few, which between them meet each edge of a register tile; and where several sizes vary, the
// corners.
std::vector<Problem> swept_sizes(const Problem& problem);

// What a call reads and writes, each once.
double moved_bytes(const Key& key);

}  // namespace tilesmith
