// A layer's filters, packed in panels.
#pragma once

#include "generators/ops/algorithm.h"
#include "generators/ops/conv/layer.h"

namespace tilesmith::conv {

// The CPU converts 16-bit filters once, as it packs them.
Halide::Type packed_type(const KernelBuilder& kernel);
// What that does to their size.
inline double widening(const Key& key) { return 1.0 * real_bytes(key) / element_bytes(key, Operand::weights); }

// It has a row of `width` filters for each `kr` terms.
struct Panel {
  int width;
  int kr = 1;
};

// Packs each group's filters in panels.
// `value` takes a filter of any group. Returns the lookup into the packed form; a group's filters past the last
// are zero.
using FilterLookup = std::function<Expr(const Expr& filter, const Expr& term, const Expr& item)>;
FilterLookup pack_filters(KernelBuilder& kernel, Panel shape, const Expr& terms,
                          const std::function<Expr(const Expr& filter, const Expr& term)>& value);

// Panels of `width` filters of any groups: (filter in its panel, channel, column, row, panel).
// If the last `overlaps`, it ends at the last filter.
Array pack_across_groups(KernelBuilder& kernel, const Layer& layer, int width, bool overlaps = false);
WeightLayout layout_across_groups(const Key& key, int width, bool overlaps = false);

// In a channels-last image, a filter's row covers `across` runs of `length` adjacent elements.
struct Runs {
  Runs(KernelBuilder& kernel, const Expr& are_taps_adjacent);
  Expr across, length;
};
inline int run_length(const Key& key, bool are_taps_adjacent) {
  return (are_taps_adjacent ? key[size_w] : 1) * key[group_c];
}

// pack_filters() with the terms run by run, each followed by zeros up to `padded_length`.
FilterLookup pack_filters_in_runs(KernelBuilder& kernel, const Layer& layer, Panel shape, const Runs& runs,
                                  const Expr& padded_length);

// What converting them, and filling each group's last panel with zeros, does to the weights' size.
double panel_growth(const Key& key, int width);

}  // namespace tilesmith::conv
