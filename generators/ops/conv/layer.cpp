#include "generators/ops/conv/layer.h"

namespace tilesmith::conv {
namespace {

Expr pixels_of(const KernelBuilder& kernel) { return kernel[out_h] * kernel[out_w]; }
Shape out_shape(const KernelBuilder& kernel) {
  return {{kernel[batch] * kernel[out_channels] * pixels_of(kernel)}};
}

}  // namespace

Layer::Layer(KernelBuilder& kernel)
    : image(kernel.input(Operand::x, {{kernel[batch] * kernel[c] * kernel[h] * kernel[w]}})),
      weights(kernel.input(
          plus_elements(address_of(Operand::weights), kernel[first_tap], kernel.type_of(Operand::weights)),
          {{kernel[size_w]},
           {kernel[size_h], kernel[given::size_w]},
           {kernel[group_c], kernel[given::size_h] * kernel[given::size_w]},
           {kernel[filters]}},
          kernel.type_of(Operand::weights))),
      out_address(kernel.input(Operand::out, out_shape(kernel))),
      // Storing a sum takes as long as several of its terms.
      threads(kernel.threads_for({kernel[batch] * kernel[filters] * pixels_of(kernel),
                                  kernel[group_c] * kernel[size_h] * kernel[size_w] + 8})),
      kernel_(kernel),
      bias_(kernel.input(Operand::bias, {{kernel[filters]}})),
      out_(kernel.output(out_shape(kernel))),
      epilogue_(kernel, out_shape(kernel)) {}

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
  const Expr has_row = is_row_inside ? truth(true) : y >= 0 && y < kernel_[h];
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
      .out_address = out_address,
      .at =
          [=, this](const Cell& cell) {
            return std::vector{out_offset(filter_of(cell), has_pixel_rows ? cell.row : cell.column, cell.item)};
          },
      .bias =
          [=, this](const Cell& cell) {
            return bias_({group_of(cell.item) * kernel_[group_filters] + filter_of(cell)});
          },
      .epilogue = epilogue_,
      .is_transposed = has_pixel_rows != is_nhwc()};
}

}  // namespace tilesmith::conv
