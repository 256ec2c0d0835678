#include "runtime/problem/images.h"

namespace tilesmith::upsample {
namespace {

void finish(Problem& problem) {
  Key& key = problem.key;
  images::set_output(key, int64_t{key[images::h]} * key[factor_h], int64_t{key[images::w]} * key[factor_w]);
}

double flops(const Key& key) { return images::outputs(key) * (key[mode] == nearest ? 1 : 8); }

}  // namespace

const Operation& operation() {
  static const Operation& upsample =
      images::completed({.name = "upsample",
                         .settings = {{.name = "factor", .field = factor_h, .count = 2},
                                      {.name = "mode",
                                       .field = mode,
                                       .fallback = always<nearest>,
                                       .words = {"nearest", "linear", "linear_corners"}},
                                      residual_setting()},
                         .finish = finish,
                         .flops = flops,
                         .tensors = images::tensors});
  return upsample;
}

}  // namespace tilesmith::upsample
