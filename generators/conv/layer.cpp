#include "generators/conv/layer.h"

#include "generators/common/task_grid.h"
#include "generators/common/tile_shape.h"

namespace tilesmith::conv {
namespace {

Expr pixels_of(const KernelBuilder& kernel) { return kernel[out_h] * kernel[out_w]; }
Shape out_shape(const KernelBuilder& kernel) {
  return {{kernel[batch] * kernel[out_channels] * pixels_of(kernel)}};
}

}  // namespace

Layer::Layer(KernelBuilder& kernel)
    : image(kernel.input(Operand::x, {{kernel[batch] * kernel[c] * kernel[h] * kernel[w]}})),
      weights(kernel.input(Operand::weights,
                           {{kernel[size_w]}, {kernel[size_h]}, {kernel[group_c]}, {kernel[filters]}})),
      out_address(kernel.input(Operand::out, out_shape(kernel))),
      // Storing a sum takes as long as several of its terms.
      threads(kernel.threads_for({kernel[batch] * kernel[filters] * pixels_of(kernel),
                                  kernel[group_c] * kernel[size_h] * kernel[size_w] + 8})),
      kernel_(kernel),
      bias_(kernel.input(Operand::bias, {{kernel[filters]}})),
      out_(kernel.output(out_shape(kernel))),
      ending_(kernel, out_shape(kernel)) {}

Expr Layer::image_offset(const Expr& channel, const Expr& pixel, const Expr& item) const {
  const Expr area = kernel_[h] * kernel_[w];
  if (!is_nhwc()) return (item * kernel_[group_c] + channel) * area + pixel;
  return (item / kernel_[groups] * area + pixel) * kernel_[c] + group_of(item) * kernel_[group_c] + channel;
}

Expr Layer::out_offset(const Expr& filter, const Expr& pixel, const Expr& item) const {
  const Expr channel = group_of(item) * kernel_[group_filters] + filter;
  const Expr picture = item / kernel_[groups];
  return is_nhwc() ? (picture * pixels_of(kernel_) + pixel) * kernel_[out_channels] + channel
                   : (picture * kernel_[out_channels] + channel) * pixels_of(kernel_) + pixel;
}

Layer::RowVector Layer::row_vector(const Expr& first, int lanes, const Expr& y, const Expr& item,
                                   const Expr& channel, bool is_row_inside) const {
  const Expr length = is_nhwc() ? kernel_[w] * kernel_[c] : kernel_[w];
  const Expr plane =
      (is_nhwc() ? item / kernel_[groups] : item * kernel_[group_c] + channel) * kernel_[h] * length;
  const Expr start = y * length + first;
  const Expr has_row = is_row_inside ? Halide::Internal::const_true() : y >= 0 && y < kernel_[h];
  // A row outside the image has no length, which makes one mask of all the conditions.
  const Expr end = select(has_row, length, 0);
  return {has_row && first >= 0 && first + lanes <= length, image({plane + start + lane}),
          load_or_zero(first + lane >= 0 && first + lane < end,
                       image({plane + index_if(has_row && first > -lanes && first < length, start)}))};
}

Result Layer::result(bool has_pixel_rows) const {
  const auto filter_of = [=](const Cell& cell) { return has_pixel_rows ? cell.column : cell.row; };
  return {
      .out = out_,
      .at =
          [=, this](const Cell& cell) {
            return std::vector{out_offset(filter_of(cell), has_pixel_rows ? cell.row : cell.column, cell.item)};
          },
      .bias =
          [=, this](const Cell& cell) {
            return bias_({group_of(cell.item) * kernel_[group_filters] + filter_of(cell)});
          },
      .ending = ending_,
      .is_transposed = has_pixel_rows != is_nhwc()};
}

FilterLookup pack_filters(KernelBuilder& kernel, int width, const Expr& depth,
                          const std::function<Expr(const Expr& filter, const Expr& term)>& value) {
  const Var column("column");
  const Var k("k");
  const Var group("group");
  const Expr filter = panel * width + column;
  const Expr count = kernel[group_filters];
  const Expr panels = ceil_div(count, width);
  const auto packed = kernel.packed_weights({{width}, {depth}, {panels}, {kernel[groups]}});
  Nest(packed.written, {{{column, width}, {k, depth}, {panel, panels}, {group, kernel[groups]}}})
      .store({}, {column, k, panel, group},
             select(filter < count, value(group * count + min(filter, count - 1), k), 0.0F));
  return [=, &kernel](const Expr& index, const Expr& at, const Expr& item) -> Expr {
    const Expr first = first_lane(index);
    return packed.read({first % width + (index - first), at, first / width, item % kernel[groups]});
  };
}

Runs::Runs(KernelBuilder& kernel, const Expr& are_taps_adjacent)
    : across(kernel.once(select(are_taps_adjacent, 1, kernel[size_w]))),
      length(kernel.once(select(are_taps_adjacent, kernel[size_w], 1) * kernel[group_c])) {}

FilterLookup pack_filters_in_runs(KernelBuilder& kernel, const Layer& layer, int width, const Runs& runs,
                                  const Expr& padded_length) {
  return pack_filters(kernel, width, kernel.once(padded_length * runs.across * kernel[size_h]),
                      [&](const Expr& filter, const Expr& k) {
                        const Expr run = k / padded_length;
                        const Expr offset = min(k % padded_length, runs.length - 1);
                        return select(k % padded_length < runs.length,
                                      layer.weights({run % runs.across + offset / kernel[group_c],
                                                     run / runs.across, offset % kernel[group_c], filter}),
                                      0.0F);
                      });
}

double panel_growth(const Key& key, int width) { return padding_growth(key[group_filters], width); }

}  // namespace tilesmith::conv
