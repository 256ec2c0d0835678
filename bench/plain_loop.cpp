// Convolution as it is defined, on one thread: what a program does before it has a library.
#include "bench/contestant.h"
#include "runtime/problem/conv.h"

namespace tilesmith::bench {
namespace {

using namespace conv;

float sum_at(const Key& key, const float* image, const float* filter, int out_y, int out_x) {
  const int channel_step = key[layout] == nhwc ? 1 : key[h] * key[w];
  const int pixel_step = key[layout] == nhwc ? key[c] : 1;
  float sum = 0;
  for (int channel = 0; channel < key[c]; ++channel) {
    for (int row = 0; row < key[size_h]; ++row) {
      for (int column = 0; column < key[size_w]; ++column, ++filter) {
        const int y = out_y * key[stride_h] - key[pad_top] + row;
        const int x = out_x * key[stride_w] - key[pad_left] + column;
        if (y < 0 || y >= key[h] || x < 0 || x >= key[w]) continue;
        sum += *filter * image[(y * key[w] + x) * pixel_step + channel * channel_step];
      }
    }
  }
  return sum;
}

}  // namespace

std::vector<Contestant> plain_loop(const Job& job) {
  const Key& key = job.problem.key;
  if (key[0] != conv::id || key[batch] * key[groups] * key[dilation_h] * key[dilation_w] != 1 ||
      !has_only_bias(key))
    return {};
  return {{[&] {
    const int pixels = key[out_h] * key[out_w];
    for (int filter = 0; filter < key[filters]; ++filter) {
      const float* weights = job.operands.weights.data() + int64_t{filter} * key[c] * key[size_h] * key[size_w];
      for (int pixel = 0; pixel < pixels; ++pixel) {
        static_cast<float*>(
            job.out)[key[layout] == nhwc ? pixel * key[filters] + filter : filter * pixels + pixel] =
            job.operands.bias.data()[filter] +
            sum_at(key, job.operands.x.data(), weights, pixel / key[out_w], pixel % key[out_w]);
      }
    }
  }}};
}

}  // namespace tilesmith::bench
