// A layer as a product of its filters with its image's patches.
#pragma once

#include "generators/matmul/product.h"
#include "generators/ops/conv/filters.h"

namespace tilesmith::conv {

// In NHWC, a patch's index counts the pixels of the whole batch, and the product's items are the groups.
ProductSize size_of(const Key& key, bool has_pixel_rows);
Product define_product(KernelBuilder& kernel, const Layer& layer, bool has_pixel_rows, const Expr& depth,
                       const Factor& filter_bank, const Factor& patches);

// With the output's adjacent elements along the columns.
inline ProductSize size_of(const Key& key) { return size_of(key, key[layout] == nhwc); }

// Terms follow the image's memory order.
struct Term {
  Expr x, y, channel;
};
Term term_at(const KernelBuilder& kernel, const Expr& index);
Expr terms_per_filter(const KernelBuilder& kernel);

// pack_filters() with the terms in that order.
FilterLookup pack_plain_filters(KernelBuilder& kernel, const Layer& layer, Panel shape);

// Factors that read one element at a time. The filters are packed as a row of terms each.
Factor plain_filters(KernelBuilder& kernel, const Layer& layer);
Factor plain_patches(const KernelBuilder& kernel, const Layer& layer);

// The image's element, or zero outside it or where not `valid`.
Expr pixel_or_zero(const KernelBuilder& kernel, const Layer& layer, const Term& at, const Expr& item,
                   const Expr& valid);

// The corner of a patch in the image, and its item.
struct Corner {
  Expr x, y, item;
};
Corner corner_of(const KernelBuilder& kernel, const Site& site);

// A 1x1 layer without padding, at any stride.
bool is_single_pixel(const Key& key);
bool is_single_pixel(const KernelBuilder& kernel);
// The patches of a plain 1x1 layer are the image itself.
bool is_pointwise(const KernelBuilder& kernel);

}  // namespace tilesmith::conv
