#pragma once

#include "runtime/problem/strided.h"

// out = softmax(alpha Q K^T + mask) V, row-major, for each of `batch` heads.
namespace tilesmith::attention {

enum Field : uint8_t {
  queries = 1,
  keys,
  depth,
  value_depth,
  batch,
  mask_kind,
  undefined,
  ldq,
  ldk,
  ldv,
  ldmask,
  ldout,
  stride_q,
  stride_k,
  stride_v,
  stride_mask,
  stride_out
};
enum MaskKind : uint8_t { no_mask, mask_of_keys, mask_of_pairs };
// The weights of a query whose scores have no finite maximum.
enum Undefined : uint8_t { gives_nan, gives_zero };

// In the order of their pitches and strides among the fields.
enum Matrix : uint8_t { of_queries, of_keys, of_values, of_mask, of_output };
inline constexpr std::array operands{Operand::x, Operand::y, Operand::z, Operand::mask, Operand::out};

inline constexpr std::array all_matrices{of_queries, of_keys, of_values, of_mask, of_output};
// The fields that count each one's rows and columns. A mask of keys has one row.
inline constexpr std::array rows_field{queries, keys, keys, queries, queries};
inline constexpr std::array columns_field{depth, depth, value_depth, keys, value_depth};

Strided layout_of(const Key& key, Matrix matrix);

}  // namespace tilesmith::attention
