#include "runtime/problem/images.h"

namespace tilesmith::images {

const Operation& completed(Operation operation) {
  operation.settings.insert(operation.settings.begin(), {{"c", c}, open_setting("h", h), open_setting("w", w)});
  operation.settings.push_back({.name = "batch", .field = batch, .fallback = always<1>, .may_vary = true});
  operation.constants = {{"type", "f32"}, {"layout", "nhwc"}, {"device", "cpu"}};
  return *new Operation(std::move(operation));
}

Tensors tensors(const Key& key) {
  return {dense_tensor({key[batch], key[h], key[w], key[c]}),
          {},
          dense_tensor({key[batch], key[out_h], key[out_w], key[c]})};
}

void set_output(Key& key, int64_t rows, int64_t columns) {
  element_count("the input", {key[batch], key[h], key[w], key[c]}, max_size);
  element_count("the output", {key[batch], rows, columns, key[c]}, max_size);
  key[out_h] = static_cast<int32_t>(rows);
  key[out_w] = static_cast<int32_t>(columns);
}

}  // namespace tilesmith::images
