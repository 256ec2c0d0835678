// What the conv algorithms share: a layer's operands.
#pragma once

#include "generators/epilogue/result.h"
#include "runtime/problem/conv.h"

namespace tilesmith::conv {

// What a task may hold, within the workspace's limit of 4 MB a thread.
inline constexpr double most_task_floats = 900'000;

inline const Var tap_x("tap_x");
inline const Var tap_y("tap_y");

// The pixels from a filter's first tap to its last, along the axis of these fields.
inline Expr last_tap(const KernelBuilder& kernel, int size, int dilation) {
  return (kernel[size] - 1) * kernel[dilation];
}

// Each group of each image is a convolution of its own, an `item`. Its channels and filters count from zero.
//
// The images and the output are flat arrays: the problem's limits keep their offsets within 32 bits.
class Layer {
 public:
  explicit Layer(KernelBuilder& kernel);

  [[nodiscard]] bool is_nhwc() const { return kernel_.fixed(layout) == nhwc; }
  [[nodiscard]] Expr items() const { return kernel_[batch] * kernel_[groups]; }
  [[nodiscard]] Expr group_of(const Expr& item) const { return item % kernel_[groups]; }

  // `pixel` counts along the rows. In NHWC, it may go on into later images.
  [[nodiscard]] Expr image_offset(const Expr& channel, const Expr& pixel, const Expr& item) const;
  [[nodiscard]] Expr out_offset(const Expr& filter, const Expr& pixel, const Expr& item) const;

  // `lanes` adjacent elements of row `y`, from `first` on, with zeros outside the image. An NHWC row has all
  // the channels of each pixel, and an NCHW row has just `channel`.
  struct RowVector {
    Expr is_inside;
    Expr inside;  // Its value, only where `is_inside`.
    Expr padded;
  };
  [[nodiscard]] RowVector row_vector(const Expr& first, int lanes, const Expr& y, const Expr& item,
                                     const Expr& channel = 0, bool is_row_inside = false) const;

  // The output as a matrix of pixels by filters for each item, or of filters by pixels.
  [[nodiscard]] Result result(bool has_pixel_rows = true) const;

  Array image;
  Array weights;      // (column, row, channel, filter of any group)
  Array out_address;  // The output, for prefetching by stages that come before it.
  Expr threads;

 private:
  const KernelBuilder& kernel_;
  Array bias_;
  Array out_;
  Epilogue epilogue_;
};

}  // namespace tilesmith::conv
