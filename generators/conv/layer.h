// What the conv algorithms share: a layer's operands, its filter panels and its channels-last view.
#pragma once

#include <functional>

#include "generators/common/kernel_builder.h"
#include "runtime/problem/conv.h"

namespace tilesmith::conv {

// The images and the output are flat arrays: the problem's limits keep their offsets within 32 bits.
struct Layer {
  explicit Layer(KernelBuilder& kernel);

  Array image;
  Array weights;  // (column, row, channel, filter)
  Array bias;
  Array out;
  Array out_address;  // The output again, for prefetching by stages that come before it.
  Expr threads;
};

// Packs the filters in panels of `width`, each a row of `width` values for each of `depth` terms. `term` gives
// one filter's value for one term. Returns the lookup into the packed form; filters past the last are zero.
using FilterLookup = std::function<Expr(const Expr& filter, const Expr& term)>;
FilterLookup pack_filters(KernelBuilder& kernel, int width, const Expr& depth, const FilterLookup& term);

// pack_filters() with the terms in the order of a channels-last image. Each row of a filter is a run of
// size_w * c terms, followed by zeros up to `run`.
FilterLookup pack_filters_channels_last(KernelBuilder& kernel, const Layer& layer, int width, const Expr& run);

// A layer whose image and output are NHWC. An NCHW layer's are transposed through the workspace.
class ChannelsLast {
 public:
  ChannelsLast(KernelBuilder& kernel, const Layer& layer);

  // Element `offset` (x * c + channel) of row `y`, or zero where not `valid` or outside the image.
  [[nodiscard]] Expr padded(const Expr& offset, const Expr& y, const Expr& item, const Expr& valid) const;
  [[nodiscard]] Expr element(const Expr& offset, const Expr& y, const Expr& item) const;
  [[nodiscard]] const Array& out() const { return out_; }
  [[nodiscard]] Expr out_offset(const Expr& filter, const Expr& x, const Expr& y, const Expr& item) const;

  // Call it once out() is defined.
  void finish() const;

 private:
  KernelBuilder& kernel_;
  const Layer& layer_;
  Array image_;
  Array out_;
};

// The cost of ChannelsLast's transposes.
double channels_last_cycles(const Key& key, const Machine& machine);

}  // namespace tilesmith::conv
