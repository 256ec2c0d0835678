// The images and the sliding windows of convolutions and of the pooling operators. A line is an image of one
// row.
#pragma once

#include "integrations/onnxruntime/layer.h"

namespace tilesmith::onnx {

struct Images {
  // Throws std::invalid_argument unless the shape has a batch, channels and `axes` more.
  Images(const Shape& shape, size_t axes, bool is_channels_last = true);

  [[nodiscard]] Shape shape() const;
  // As a problem's keys.
  [[nodiscard]] std::string text() const;

  size_t axes;
  bool is_channels_last;
  int64_t batch = 0, channels = 0;
  Shape pixels;  // At least two, as are the numbers of a Window.
};

struct Window {
  Window(const Node& node, const Shape& sizes);

  [[nodiscard]] int64_t reach(size_t axis) const { return (size[axis] - 1) * dilation[axis] + 1; }
  // Its size, stride and padding as a problem's keys. `out` gets the output's size. An axis of `in` that has
  // only padding gets a pixel from that.
  [[nodiscard]] std::string slide_over(Images& in, Images& out) const;
  // The same for ConvTranspose.
  [[nodiscard]] std::string spread_over(Images& in, Images& out) const;

  Shape size, stride, dilation, before, after, extra;
  std::string auto_pad;
  bool rounds_up;  // A last window may hang over the padding.
};

}  // namespace tilesmith::onnx
