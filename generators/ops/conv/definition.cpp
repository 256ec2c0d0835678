#include "generators/ops/conv/definition.h"

namespace tilesmith::conv {

ProductSize size_of(const Key& key, bool has_pixel_rows) {
  const double joined = key[layout] == nhwc ? key[batch] : 1;
  ProductSize size{joined * key[out_h] * key[out_w], 1.0 * key[group_filters],
                   1.0 * key[group_c] * key[size_h] * key[size_w], key[batch] / joined * key[groups]};
  if (!has_pixel_rows) std::swap(size.rows, size.columns);
  return size;
}

Product define_product(KernelBuilder& kernel, const Layer& layer, bool has_pixel_rows, const Expr& depth,
                       const Factor& filter_bank, const Factor& patches) {
  Product product{.rows = (layer.is_nhwc() ? kernel[batch] : 1) * kernel[out_h] * kernel[out_w],
                  .columns = kernel[group_filters],
                  .depth = depth,
                  .batch = layer.is_nhwc() ? kernel[groups] : layer.items(),
                  .left = patches,
                  .right = filter_bank,
                  .result = layer.result(has_pixel_rows)};
  if (!has_pixel_rows) {
    std::swap(product.rows, product.columns);
    std::swap(product.left, product.right);
  }
  return product;
}

Term term_at(const KernelBuilder& kernel, const Expr& index) {
  const bool is_nhwc = kernel.fixed(layout) == nhwc;
  const Expr taps = kernel[size_h] * kernel[size_w];
  const Expr tap = is_nhwc ? index / kernel[group_c] : index % taps;
  return {tap % kernel[size_w], tap / kernel[size_w], is_nhwc ? index % kernel[group_c] : index / taps};
}

Expr terms_per_filter(const KernelBuilder& kernel) { return kernel[group_c] * kernel[size_h] * kernel[size_w]; }

FilterLookup pack_plain_filters(KernelBuilder& kernel, const Layer& layer, Panel shape) {
  return pack_filters(kernel, shape, terms_per_filter(kernel), [&](const Expr& filter, const Expr& index) {
    const Term term = term_at(kernel, index);
    return layer.weights({term.x, term.y, term.channel, filter});
  });
}

Factor plain_filters(KernelBuilder& kernel, const Layer& layer) {
  const FilterLookup packed = pack_plain_filters(kernel, layer, {1});
  return {
      .read =
          [=](const Site& site) { return load_or_zero(site.valid, packed(site.index, site.depth, site.item)); },
      .contiguous = Contiguous::depth};
}

Factor plain_patches(const KernelBuilder& kernel, const Layer& layer) {
  const auto read = [&](const Site& site) {
    const Term term = term_at(kernel, site.depth);
    const auto [x, y, item] = corner_of(kernel, site);
    return pixel_or_zero(kernel, layer,
                         {x + term.x * kernel[dilation_w], y + term.y * kernel[dilation_h], term.channel}, item,
                         site.valid);
  };
  return {
      .read = read, .is_stored = false, .contiguous = layer.is_nhwc() ? Contiguous::depth : Contiguous::index};
}

Expr pixel_or_zero(const KernelBuilder& kernel, const Layer& layer, const Term& at, const Expr& item,
                   const Expr& valid) {
  return load_or_zero(valid && at.x >= 0 && at.x < kernel[w] && at.y >= 0 && at.y < kernel[h],
                      layer.image({layer.image_offset(at.channel, at.y * kernel[w] + at.x, item)}));
}

Corner corner_of(const KernelBuilder& kernel, const Site& site) {
  const Expr line = site.index / kernel[out_w];
  const bool has_one_image = kernel.fixed(layout) == nchw || known(kernel[batch]) == 1;
  return {site.index % kernel[out_w] * kernel[stride_w] - kernel[pad_left],
          (has_one_image ? line : line % kernel[out_h]) * kernel[stride_h] - kernel[pad_top],
          has_one_image ? site.item : site.item + line / kernel[out_h] * kernel[groups]};
}

bool is_single_pixel(const Key& key) {
  return key[size_h] * key[size_w] == 1 && key[pad_top] + key[pad_bottom] == 0 &&
         key[pad_left] + key[pad_right] == 0;
}

bool is_single_pixel(const KernelBuilder& kernel) {
  return known(kernel[size_h] * kernel[size_w]) == 1 &&
         known(kernel[pad_top] + kernel[pad_left] + kernel[pad_bottom] + kernel[pad_right]) == 0;
}

bool is_pointwise(const KernelBuilder& kernel) {
  return is_single_pixel(kernel) && known(kernel[stride_h] * kernel[stride_w]) == 1;
}

}  // namespace tilesmith::conv
