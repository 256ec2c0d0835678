#pragma once

#include "generators/halide/markers.h"
#include "generators/loops/kernel_builder.h"

namespace tilesmith {

// A long sum cut into nearly equal blocks, whose sizes are multiples of `multiple`.
struct DepthBlocks {
  DepthBlocks(KernelBuilder& kernel, const Expr& terms, int largest, int multiple);

  // Makes it shorter for the current item. Its last blocks may then be empty.
  void cut_to(const Expr& terms) {
    depth = sealed(terms);
    is_cut = true;
  }

  // The loops over one block, and the index that they count within it.
  [[nodiscard]] Loops loops(int unroll) const;
  [[nodiscard]] static Expr index(int unroll);
  [[nodiscard]] Expr first() const { return block * size; }
  [[nodiscard]] Expr here() const {
    return is_cut ? clamp(depth - first(), 0, size) : min(size, depth - first());
  }

  static inline const Var block{"depth_block"};
  static inline const Var step{"depth_step"};
  static inline const Var substep{"depth_substep"};  // Unrolled within a step.
  Expr depth;
  Expr size;
  Expr count;
  bool is_cut = false;
  int capacity;  // A constant that no block's size exceeds.
};

// For an algorithm that has no loop for the terms that its unrolled steps would leave over.
void require_whole_steps(const Expr& terms, int unroll);

}  // namespace tilesmith
