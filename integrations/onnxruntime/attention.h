#pragma once

#include "integrations/onnxruntime/matrices.h"

namespace tilesmith::onnx {

// If the layer's product is attention's scores, it takes in the mask, the softmax and the product by the
// values, and gives true.
bool fuse_attention(Layer& layer, ComputedProduct scores);

}  // namespace tilesmith::onnx
