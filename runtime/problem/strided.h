// The rules that a batch of strided matrices follows in any operation. A line is a row or a column, whichever
// is contiguous.
#pragma once

#include <algorithm>

#include "runtime/error.h"
#include "runtime/problem/problem.h"

namespace tilesmith {

struct Strided {
  int64_t batch, lines, length, pitch, stride;

  [[nodiscard]] ts_tensor as_rows() const {
    if (stride == 0) return {{}, 2, {lines, length}, {pitch, 1}};
    return {{}, 3, {batch, lines, length}, {stride, pitch, 1}};
  }

  [[nodiscard]] ts_tensor as_columns() const {
    ts_tensor tensor = as_rows();
    std::swap(tensor.shape[tensor.rank - 2], tensor.shape[tensor.rank - 1]);
    std::swap(tensor.strides[tensor.rank - 2], tensor.strides[tensor.rank - 1]);
    return tensor;
  }

  void check_span(std::string_view name) const { element_count(name, {span_of(as_rows())}, int64_t{1} << 40); }

  void check_apart(std::string_view stride_name) const {
    const bool are_consecutive = stride >= (lines - 1) * pitch + length;
    const bool are_side_by_side = stride >= length && (batch - 1) * stride + length <= pitch;
    if (batch > 1 && !are_consecutive && !are_side_by_side)
      reject("{}={} puts the batch's matrices neither one after another nor side by side", stride_name, stride);
  }
};

// Just past the limit if it is too large.
inline int32_t dense_stride(int32_t batch, int64_t lines, int64_t pitch) {
  return batch == 1 ? 0 : static_cast<int32_t>(std::min<int64_t>(lines * pitch, max_size + 1));
}

inline void check_pitch(std::string_view name, int32_t pitch, int32_t length) {
  if (pitch < length) reject("{}={} is less than the {} elements that it must span", name, pitch, length);
}

// Kernels count a complex matrix in reals.
inline void check_strided_limits(const Key& key) {
  const int32_t most = max_size / reals_per_element(key);
  for (const Setting& setting : operation_of(key).settings) {
    if (key[setting.field] > most) unsupported("{} is past the limit of {} for this type", setting.name, most);
  }
}

}  // namespace tilesmith
