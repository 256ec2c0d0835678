// gemm's A and B as the factors of a real product.
//
// A complex product is a real one of twice the columns and twice the depth. A and C are read as they lie, and
// each b of B becomes two rows, b and i b. So the register tile does the same work on the same bytes.
#pragma once

#include "generators/matmul/product.h"
#include "generators/ops/algorithm.h"
#include "runtime/problem/gemm.h"

namespace tilesmith::gemm {

// The fields of the key that describe a matrix.
struct Matrix {
  Constant name;
  Field extent;  // Across the depth.
  Field letter, pitch, stride;
  bool is_right;  // In the product that is computed.
};
inline constexpr Matrix matrix_a{constant_a, m, trans_a, lda, stride_a, false};
inline constexpr Matrix matrix_b{constant_b, n, trans_b, ldb, stride_b, true};

constexpr bool lies_along_depth(const Key& key, const Matrix& matrix) {
  return (key[matrix.letter] == plain) == (matrix.name == constant_a);
}

// Where a call finds a matrix. Its strides count elements.
struct Placement {
  Expr address, pitch, stride;
};

// A constant matrix is copied without its gaps, so that one generic kernel serves `const=` of any value.
std::array<Placement, 2> place_matrices(KernelBuilder& kernel);

// How an algorithm reads a matrix.
struct Reading {
  // If the pattern makes it the constant, it is packed in panels this wide. One lays it along the depth, and
  // zero leaves it as it lies.
  int width = 0;
  std::optional<Contiguous> contiguous;  // If not its own. A scattered one may be read in any direction.
  int kr = 1;                            // Its panels have this many terms side by side.
};

// What those panels do to the size of the key's constant, if it has one.
WeightLayout constant_layout(const Key& key, int width_of_a, int width_of_b, bool is_swapped = false,
                             int kr = 1);

// A constant that is read with no width.
inline const WeightLayout as_it_lies{1, "as it lies"};

// The left and the right: A and B, or if the product is swapped, B' and A'.
std::array<Factor, 2> define_factors(KernelBuilder& kernel, Reading a, Reading b, bool is_swapped = false);

}  // namespace tilesmith::gemm
