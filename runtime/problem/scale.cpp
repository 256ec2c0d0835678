// Multiplies each channel of each image by its own factor, which is in `y`, and adds the channel's bias.
#include "runtime/problem/images.h"

namespace tilesmith::scale {
namespace {

void finish(Problem& problem) {
  Key& key = problem.key;
  key[bias_field] = 1;
  images::set_output(key, key[images::h], key[images::w]);
}

Tensors tensors(const Key& key) {
  Tensors all = images::tensors(key);
  all[Operand::y] = {{}, 2, {key[images::batch], key[images::c]}, {key[images::c], 1}};
  all[Operand::bias] = {{}, 1, {key[images::c]}, {1}};
  return all;
}

}  // namespace

const Operation& operation() {
  static const Operation& scale =
      images::completed({.name = "scale",
                         .settings = {act_setting(), residual_setting()},
                         .finish = finish,
                         .flops = [](const Key& key) { return 2 * images::outputs(key); },
                         .tensors = tensors});
  return scale;
}

}  // namespace tilesmith::scale
