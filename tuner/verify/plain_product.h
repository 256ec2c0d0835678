// The higher-precision reference for any operation that is a matrix of sums.
#pragma once

#include "tuner/verify/plain_epilogue.h"
#include "tuner/verify/test_case.h"

namespace tilesmith {

// out[row_offset(r) + c * column_stride] is the epilogue of
// left(r) . right(r / rows_per_item)[:, c] + addend(r, c)
struct PlainProduct {
  ElementType out_type = f32;
  int64_t rows = 0;  // Of all items together.
  int64_t rows_per_item = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  int64_t groups = 1;  // Each takes an equal run of the columns, and has its own `depth` of a row's terms.
  std::function<void(int64_t row, std::span<double> terms)> left;
  std::function<double(int64_t item, int64_t term, int64_t column)> right;
  std::function<int64_t(int64_t row)> row_offset;
  int64_t column_stride = 1;
  std::function<double(int64_t row, int64_t column)> addend;
  // The sum of the magnitudes of the addend's parts, if it has several.
  std::function<double(int64_t row, int64_t column)> addend_size;
  PlainEpilogue epilogue;
  Reals residual;  // Laid out as the output.
  // Errors are relative to each column's RMS, and not to the whole result's.
  bool has_scale_per_column = false;
  double promised_error = 0;  // Zero: only the elementwise bound of ordinary sums is promised.
  bool may_truncate = false;
  // cuBLAS takes even a real alpha for a complex one, whose zero makes NaN of an infinite sum.
  bool may_give_nan_for_infinity = false;
};

// Up to 1 GFLOP, or an eighth of that for doubles, and 4 million outputs, the check knows every element. Past
// that, it knows the edge rows and a sample of the others, and a random projection of every row; or under an
// activation or a rounding to 16 bits, a few elements of every row. What lies between the results must stay
// NaN.
Check make_product_check(const PlainProduct& product, TestInput input_kind);

}  // namespace tilesmith
