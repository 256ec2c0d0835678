// What follows a layer, and can be fused into it.
#pragma once

#include "integrations/onnxruntime/layer.h"

namespace tilesmith::onnx {

// A float constant as a value for each of `channels`, if it varies along no other axis of `output`. Its
// `channel_axis` counts from 1 at the end.
std::optional<std::vector<double>> per_channel(const Value& constant, const Value& output, size_t channels,
                                               size_t channel_axis = 1);

// These two throw LeftOut unless the node's parameters are constant.
std::vector<double> channel_constants(const Node& node, size_t input, size_t channels);
// A BatchNormalization's scale and shift.
std::array<std::vector<double>, 2> normalization_of(const Node& node);

// The problem that multiplies a tensor by `factors`: those for each channel, or for each image's, or for each
// element.
std::string scaling(const Shape& tensor, const Shape& factors);

// Whether `other` can be added to `output` as a residual, as far as their shapes are known.
bool may_be_residual(const Value& other, const Value& output);

// Takes in an Add of a computed tensor, unless the layer has one.
void fuse_residual(Layer& layer);

// Takes in the constants that scale or shift each channel, if the layer has a `scale`; and then an activation
// and a residual.
void fuse_epilogue(Layer& layer, size_t channel_axis = 1);

}  // namespace tilesmith::onnx
