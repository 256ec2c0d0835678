// Convolution as it is defined, on one thread: what a program does before it has a library.
#include "bench/contestant.h"
#include "runtime/problem/conv.h"

namespace tilesmith::bench {
namespace {

using namespace conv;

float sum_at(const Key& key, const float* image, const float* filter, int out_y, int out_x) {
  const int channel_step = key[layout] == nhwc ? 1 : key[given::h] * key[given::w];
  const int pixel_step = key[layout] == nhwc ? key[c] : 1;
  float sum = 0;
  for (int channel = 0; channel < key[c]; ++channel) {
    for (int row = 0; row < key[given::size_h]; ++row) {
      for (int column = 0; column < key[given::size_w]; ++column, ++filter) {
        const int y = out_y * key[given::stride_h] - key[given::pad_top] + row;
        const int x = out_x * key[given::stride_w] - key[given::pad_left] + column;
        if (y < 0 || y >= key[given::h] || x < 0 || x >= key[given::w]) continue;
        sum += *filter * image[(y * key[given::w] + x) * pixel_step + channel * channel_step];
      }
    }
  }
  return sum;
}

}  // namespace

std::vector<Contestant> plain_loop(const Job& job) {
  const Key& key = job.problem.key;
  if (key[0] != conv::id || key[batch] * key[groups] * key[given::dilation_h] * key[given::dilation_w] != 1 ||
      !has_only_bias(key))
    return {};
  return {{[&] {
    const int pixels = key[given::out_h] * key[given::out_w];
    for (int filter = 0; filter < key[filters]; ++filter) {
      const float* weights =
          job.operands.weights.data() + int64_t{filter} * key[c] * key[given::size_h] * key[given::size_w];
      for (int pixel = 0; pixel < pixels; ++pixel) {
        static_cast<float*>(
            job.out)[key[layout] == nhwc ? pixel * key[filters] + filter : filter * pixels + pixel] =
            job.operands.bias.data()[filter] +
            sum_at(key, job.operands.x.data(), weights, pixel / key[given::out_w], pixel % key[given::out_w]);
      }
    }
  }}};
}

}  // namespace tilesmith::bench
