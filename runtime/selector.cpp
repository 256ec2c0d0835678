#include "runtime/selector.h"

#include <bit>
#include <numeric>

namespace tilesmith {

// A float's bits are its logarithm, drawn straight between the powers of two. They take no time to compute.
float selector_input(const Feature& feature, const Key& key) {
  const auto bits = std::bit_cast<int32_t>(static_cast<float>(feature.of(key) + 0x1p-8));
  return static_cast<float>(bits - std::bit_cast<int32_t>(1.0F)) * 0x1p-23F;
}

Selector::Units hidden_units(const Selector& selector, const Key& key) {
  const std::vector<Feature>& features = operation_of(key).features;
  Selector::Units units = selector.biases;
  for (size_t i = 0; i < features.size(); ++i) {
    const auto& [least, most, weights] = selector.inputs[i];
    const float input = std::clamp(selector_input(features[i], key), least, most);
    for (size_t unit = 0; unit < units.size(); ++unit) units[unit] += input * weights[unit];
  }
  for (float& unit : units) unit = std::max(unit, 0.0F);
  return units;
}

float score_of(const Selector::Output& kernel, const Selector::Units& units) {
  return std::transform_reduce(units.begin(), units.end(), kernel.weights.begin(), kernel.bias);
}

}  // namespace tilesmith
