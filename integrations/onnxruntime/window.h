// The images and the sliding windows of Conv and of the pooling operators. A line is an image of one row.
#pragma once

#include <array>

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
  std::array<int64_t, 2> pixels{1, 1};
};

struct Window {
  Window(const Node& node, const Shape& sizes);

  // Its size, stride and padding as a problem's keys. The images take their size after it.
  [[nodiscard]] std::string slide_over(Images& images) const;

  std::array<int64_t, 2> size{}, stride{}, dilation{}, before{}, after{};
  std::string auto_pad;
  bool rounds_up;  // A last window may hang over the padding.
};

}  // namespace tilesmith::onnx
