// A layer as a product of its filters with its image's patches.
#pragma once

#include "generators/common/product.h"
#include "generators/conv/layer.h"

namespace tilesmith::conv {

// The output's adjacent elements lie along the product's columns: filters in NHWC, and pixels in NCHW.
ProductSize size_of(const Key& key);
// A patch's index counts the pixels of the whole batch in NHWC, and of one image in NCHW.
Product define_product(KernelBuilder& kernel, const Layer& layer, const Expr& depth, const Factor& filter_bank,
                       const Factor& patches);

// Terms follow the image's memory order.
struct Term {
  Expr x, y, channel;
};
Term term_at(const KernelBuilder& kernel, const Expr& index);
Expr terms_per_filter(const KernelBuilder& kernel);

// pack_filters() with the terms in that order.
FilterLookup pack_plain_filters(KernelBuilder& kernel, const Layer& layer, int width);

// Factors that read one element at a time. The filters are packed as a row of terms each.
Factor plain_filters(KernelBuilder& kernel, const Layer& layer);
Factor plain_patches(const KernelBuilder& kernel, const Layer& layer);

// The image's element, or zero outside it or where not `valid`.
Expr pixel_or_zero(const KernelBuilder& kernel, const Layer& layer, const Term& at, const Expr& item,
                   const Expr& valid);

// The patches of a plain 1x1 layer are the image itself.
bool is_pointwise(const KernelBuilder& kernel);

}  // namespace tilesmith::conv
