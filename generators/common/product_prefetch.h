#pragma once

#include "generators/common/blocking.h"

namespace tilesmith {

// Has the tile prefetch the operands that the `prefetch` knob names: what the next tiles read in place or
// write, or what the next packing step reads.
void add_prefetches(const Blocking& blocks, std::string_view knob, TileSum& sum);

}  // namespace tilesmith
