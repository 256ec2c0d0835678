#include "generators/conv/definition.h"

namespace tilesmith::conv {

ProductSize size_of(const Key& key) {
  const double pixels = 1.0 * key[out_h] * key[out_w];
  const double depth = 1.0 * key[c] * key[size_h] * key[size_w];
  if (key[layout] == nhwc) return {pixels * key[batch], 1.0 * key[filters], depth};
  return {1.0 * key[filters], pixels, depth, 1.0 * key[batch]};
}

Product define_product(KernelBuilder& kernel, const Layer& layer, const Expr& depth, const Factor& filter_bank,
                       const Factor& patches) {
  const Expr pixels = kernel[out_h] * kernel[out_w];
  const bool is_nhwc = kernel.fixed(layout) == nhwc;
  const Expr rows = is_nhwc ? kernel[batch] * pixels : kernel[filters];
  const Expr columns = is_nhwc ? kernel[filters] : pixels;
  return {.rows = rows,
          .columns = columns,
          .depth = depth,
          .batch = is_nhwc ? Expr(1) : kernel[batch],
          .left = is_nhwc ? patches : filter_bank,
          .right = is_nhwc ? filter_bank : patches,
          .out = layer.out,
          .at = [=](const Expr& y, const Expr& x,
                    const Expr& item) { return std::vector{(item * rows + y) * columns + x}; },
          .bias = [=](const Expr& y, const Expr& x) { return layer.bias({is_nhwc ? x : y}); }};
}

Term term_at(const KernelBuilder& kernel, const Expr& index) {
  const bool is_nhwc = kernel.fixed(layout) == nhwc;
  const Expr taps = kernel[size_h] * kernel[size_w];
  const Expr tap = is_nhwc ? index / kernel[c] : index % taps;
  return {tap % kernel[size_w], tap / kernel[size_w], is_nhwc ? index % kernel[c] : index / taps};
}

Expr terms_per_filter(const KernelBuilder& kernel) { return kernel[c] * kernel[size_h] * kernel[size_w]; }

FilterLookup pack_plain_filters(KernelBuilder& kernel, const Layer& layer, int width) {
  return pack_filters(kernel, width, terms_per_filter(kernel), [&](const Expr& filter, const Expr& index) {
    const Term term = term_at(kernel, index);
    return layer.weights({term.x, term.y, term.channel, filter});
  });
}

Factor plain_filters(KernelBuilder& kernel, const Layer& layer) {
  const FilterLookup packed = pack_plain_filters(kernel, layer, 1);
  return {.read = [=](const Site& site) { return load_or_zero(site.valid, packed(site.index, site.depth)); },
          .grain = Grain::along_depth};
}

Factor plain_patches(const KernelBuilder& kernel, const Layer& layer) {
  const auto read = [&](const Site& site) {
    const Term term = term_at(kernel, site.depth);
    const Expr line = site.index / kernel[out_w];
    return pixel_or_zero(kernel, layer,
                         {site.index % kernel[out_w] * kernel[stride_w] - kernel[pad_left] + term.x,
                          line % kernel[out_h] * kernel[stride_h] - kernel[pad_top] + term.y, term.channel},
                         site.item + line / kernel[out_h], site.valid);
  };
  return {.read = read,
          .is_stored = false,
          .grain = kernel.fixed(layout) == nhwc ? Grain::along_depth : Grain::across_depth};
}

Expr pixel_or_zero(const KernelBuilder& kernel, const Layer& layer, const Term& at, const Expr& item,
                   const Expr& valid) {
  const Expr pixel = at.y * kernel[w] + at.x;
  const Expr area = kernel[h] * kernel[w];
  const Expr offset = kernel.fixed(layout) == nhwc ? (item * area + pixel) * kernel[c] + at.channel
                                                   : (item * kernel[c] + at.channel) * area + pixel;
  return load_or_zero(valid && at.x >= 0 && at.x < kernel[w] && at.y >= 0 && at.y < kernel[h],
                      layer.image({offset}));
}

bool is_pointwise(const KernelBuilder& kernel) {
  return known(kernel[size_h] * kernel[size_w]) == 1 && known(kernel[stride_h] * kernel[stride_w]) == 1 &&
         known(kernel[pad_top] + kernel[pad_left] + kernel[pad_bottom] + kernel[pad_right]) == 0;
}

}  // namespace tilesmith::conv
