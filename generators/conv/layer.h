// What the conv algorithms share: a layer's operands and its filter panels.
#pragma once

#include "generators/common/result.h"
#include "runtime/problem/conv.h"

namespace tilesmith::conv {

// What a task may hold, within the workspace's limit of 4 MB a thread.
inline constexpr double most_task_floats = 900'000;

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
  Ending ending_;
};

// Packs each group's filters in panels of `width`, each a row of `width` values for each of `depth` terms.
// `value` takes a filter of any group. Returns the lookup into the packed form; a group's filters past the last
// are zero.
using FilterLookup = std::function<Expr(const Expr& filter, const Expr& term, const Expr& item)>;
FilterLookup pack_filters(KernelBuilder& kernel, int width, const Expr& depth,
                          const std::function<Expr(const Expr& filter, const Expr& term)>& value);

// In a channels-last image, a filter's row covers `across` runs of `length` adjacent elements.
struct Runs {
  Runs(KernelBuilder& kernel, const Expr& are_taps_adjacent);
  Expr across, length;
};
inline int run_length(const Key& key, bool are_taps_adjacent) {
  return (are_taps_adjacent ? key[size_w] : 1) * key[group_c];
}

// pack_filters() with the terms run by run, each followed by zeros up to `padded_length`.
FilterLookup pack_filters_in_runs(KernelBuilder& kernel, const Layer& layer, int width, const Runs& runs,
                                  const Expr& padded_length);

// What filling each group's last panel with zeros does to the weights' size.
double panel_growth(const Key& key, int width);

}  // namespace tilesmith::conv
