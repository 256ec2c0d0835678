// Strassen's algorithm: seven products of half the size in place of eight, `levels` deep. Each is a round of
// one blocked product, whose packing adds up its operands' blocks, and whose store adds to each block that
// needs it.
#pragma once

#include "generators/matmul/product.h"

namespace tilesmith {

// The operands are padded with zeros, to blocks whose sizes are multiples of these.
struct BlockMultiples {
  int columns, depth;
};

// The same product in 7^levels rounds. Its result must have no epilogue, and must not be transposed. With no
// levels, it only pads the depth.
Product with_strassen(KernelBuilder& kernel, const Product& product, int levels, BlockMultiples multiples);

}  // namespace tilesmith
