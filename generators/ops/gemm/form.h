// What the algorithms that schedule a blocked product share.
#pragma once

#include "generators/matmul/blocked_product.h"
#include "generators/ops/algorithm.h"
#include "generators/ops/gemm/definition.h"

namespace tilesmith::gemm {

// The product that a schedule computes: C = A B, or with `swap=yes`, C' = B' A'.
struct Form {
  struct Side {
    bool is_constant;     // Then it is packed beforehand as the tile reads it.
    bool is_along_depth;  // As the tile would find it.
    bool is_packed;       // The `pack` knob names it.
    double pitch;         // In reals.
  };

  Form(const Key& key, const Schedule& schedule);

  // A right operand must be packed to be transposed, and a constant is packed twice only to be converted.
  [[nodiscard]] bool is_legal() const {
    return (right.is_packed || !right.is_along_depth) &&
           (converts || !((left.is_constant && left.is_packed) || (right.is_constant && right.is_packed)));
  }
  [[nodiscard]] PackingCycles packing(const Machine& machine) const;
  // The cost of transposing the result, and of reading operands in place.
  [[nodiscard]] double extra_cycles(const Machine& machine, const Schedule& schedule) const;

  bool is_swapped, is_complex;
  bool converts;  // The micro-kernel takes f32, and the operands have 16 bits.
  ProductSize size;
  Side left, right;
};

// `swap`. It offers yes only where that could spare padding or a transposed operand.
Knob swap_knob(const Key& key, const Machine& machine);

// For a schedule with all the knobs of `packed`.
std::optional<double> blocked_cycles(const Key& key, const Machine& machine, const Schedule& schedule);
WeightLayout blocked_weight_layout(const Key& key, const Schedule& schedule);
Product blocked_product(KernelBuilder& kernel, const Schedule& schedule);

}  // namespace tilesmith::gemm
