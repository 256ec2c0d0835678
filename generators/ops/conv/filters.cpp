#include "generators/ops/conv/filters.h"

#include <fmt/format.h>

#include "generators/cost/tile_shape.h"
#include "generators/loops/task_grid.h"
#include "generators/matmul/interleave.h"

namespace tilesmith::conv {

Halide::Type packed_type(const KernelBuilder& kernel) {
  return is_on_gpu(kernel.pattern().low) ? kernel.type_of(Operand::weights) : kernel.real();
}

FilterLookup pack_filters(KernelBuilder& kernel, Panel shape, const Expr& terms,
                          const std::function<Expr(const Expr& filter, const Expr& term)>& value) {
  const Var column("column");
  const Var k("k");
  const Var group("group");
  const int width = shape.width;
  const Expr filter = panel * width + column;
  const Expr count = kernel[group_filters];
  const Expr panels = ceil_div(count, width);
  const Expr depth = ceil_div(terms, shape.kr);
  const Factor bank{[&](const Site& site) { return value(site.index, site.depth); }};
  const auto packed =
      kernel.packed_weights({{width}, {depth}, {panels}, {kernel[groups]}}, packed_type(kernel));
  Nest(packed.written, {{{column, width}, {k, depth}, {panel, panels}, {group, kernel[groups]}}})
      .store({}, {column, k, panel, group},
             only_if(filter < count,
                     interleaved(bank, terms, shape.kr).read({group * count + min(filter, count - 1), k})));
  return [=, &kernel](const Expr& index, const Expr& at, const Expr& item) -> Expr {
    const Expr first = first_lane(index);
    return packed.read({first % width + (index - first), at, first / width, item % kernel[groups]});
  };
}

Array pack_across_groups(KernelBuilder& kernel, const Layer& layer, int width, bool overlaps) {
  const Var channel("channel");
  const Expr first = overlaps ? min(panel * width, kernel[filters] - width) : panel * width;
  const Expr panels = ceil_div(kernel[filters], width);
  const auto packed =
      kernel.packed_weights({{width}, {kernel[group_c]}, {kernel[size_w]}, {kernel[size_h]}, {panels}});
  Nest(packed.written,
       {{{channel, kernel[group_c]}, {tap_x, kernel[size_w]}, {tap_y, kernel[size_h]}, {panel, panels}}})
      .store({{{lane, width}}}, {lane, channel, tap_x, tap_y, panel},
             layer.weights({tap_x, tap_y, channel, min(first + lane, kernel[filters] - 1)}));
  return packed.read;
}

WeightLayout layout_across_groups(const Key& key, int width, bool overlaps) {
  return {padding_growth(key[filters], width) * widening(key),
          fmt::format("taps in {}vectors of {}", overlaps ? "overlapping " : "", width)};
}

Runs::Runs(KernelBuilder& kernel, const Expr& are_taps_adjacent)
    : across(kernel.once(select(are_taps_adjacent, 1, kernel[size_w]))),
      length(kernel.once(select(are_taps_adjacent, kernel[size_w], 1) * kernel[group_c])) {}

FilterLookup pack_filters_in_runs(KernelBuilder& kernel, const Layer& layer, Panel shape, const Runs& runs,
                                  const Expr& padded_length) {
  return pack_filters(kernel, shape, kernel.once(padded_length * runs.across * kernel[size_h]),
                      [&](const Expr& filter, const Expr& k) {
                        const Expr run = k / padded_length;
                        const Expr offset = min(k % padded_length, runs.length - 1);
                        return select(k % padded_length < runs.length,
                                      layer.weights({run % runs.across + offset / kernel[group_c],
                                                     run / runs.across, offset % kernel[group_c], filter}),
                                      0.0F);
                      });
}

double panel_growth(const Key& key, int width) {
  return padding_growth(key[group_filters], width) * widening(key);
}

}  // namespace tilesmith::conv
