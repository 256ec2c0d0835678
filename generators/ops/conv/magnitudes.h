// Powers of two near the RMS of each filter and each image. Algorithms that add one operand to the other, or
// one filter to another, divide by them first.
#pragma once

#include "generators/ops/conv/layer.h"

namespace tilesmith::conv {

// (filter in its group, group), found as the weights are packed. A vector may start at any filter.
KernelBuilder::PackedWeights filter_magnitudes(KernelBuilder& kernel, const Layer& layer);
// What they add to an algorithm's weight growth.
double filter_magnitudes_growth(const Key& key);

// (image), found at the start of each call. NaN and infinity do not count.
Array image_magnitudes(KernelBuilder& kernel, const Layer& layer);

}  // namespace tilesmith::conv
