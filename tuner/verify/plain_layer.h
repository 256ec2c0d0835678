// The test inputs and the reference of any kind of convolution.
#pragma once

#include "tuner/verify/test_case.h"

namespace tilesmith {

// A filter's terms run through its group's channels, and within each through the taps.
struct PlainLayer {
  int channels = 0, filters = 0, groups = 0;
  int64_t outputs = 0;                        // The pixels of the whole batch.
  int64_t channel_step = 1, filter_step = 1;  // In the input, and in the output.
  std::function<int64_t(int64_t pixel)> output_offset;
  std::function<int64_t(int64_t filter, int64_t term)> weight_offset;
  // What each term of each group multiplies, for one output pixel.
  std::function<void(const Reals& input, int64_t pixel, std::span<double> terms)> gather;
  std::function<void(const Reals& input, InputGenerator&)> mask;  // For TestInput::masked.
};

TestCase layer_test_case(const Problem& problem, InputGenerator& generator, const PlainLayer& layer);

}  // namespace tilesmith
