// A model's layers at the least and at the largest of its input sizes, as ranges.
#pragma once

#include "tuner/import/model.h"

namespace tilesmith {

// Layers go by their names. One that no range can serve is taken at both ends.
std::vector<ModelLayer> spanning_layers(const std::vector<ModelLayer>& least, std::vector<ModelLayer> most);

}  // namespace tilesmith
