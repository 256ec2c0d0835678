#include "runtime/error.h"
#include "runtime/problem/images.h"

namespace tilesmith::pool {
namespace {

int64_t count_windows(const Key& key, int across) {
  const int64_t size = key[size_h + across];
  const int64_t before = key[pad_top + across];
  const int64_t after = key[pad_bottom + across];
  const int64_t padded =
      element_count("the padded image", {before + key[images::h + across] + after}, max_size);
  if (std::max(before, after) >= size) reject("pad must be less than size, so that each window has a pixel");
  if (padded < size) reject("a window of {} does not fit in the padded image's {}", size, padded);
  return (padded - size) / key[stride_h + across] + 1;
}

void finish(Problem& problem) {
  Key& key = problem.key;
  images::set_output(key, count_windows(key, 0), count_windows(key, 1));
  element_count("a window", {key[size_h], key[size_w]}, max_size);
}

double flops(const Key& key) { return images::outputs(key) * key[size_h] * key[size_w]; }

}  // namespace

const Operation& operation() {
  static const Operation& pool = images::completed(
      {.name = "pool",
       .settings = {{.name = "kind", .field = kind, .words = {"max", "mean", "mean_with_padding"}},
                    {.name = "size", .field = size_h, .count = 2},
                    {.name = "stride", .field = stride_h, .fallback = always<1>, .count = 2},
                    {.name = "pad", .field = pad_top, .fallback = always<0>, .count = 4, .minimum = 0}},
       .finish = finish,
       .flops = flops,
       .tensors = images::tensors});
  return pool;
}

}  // namespace tilesmith::pool
