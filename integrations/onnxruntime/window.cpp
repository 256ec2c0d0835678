#include "integrations/onnxruntime/window.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilesmith::onnx {
namespace {

std::array<int64_t, 2> as_pair(std::span<const int64_t> values, int64_t missing) {
  return {values.size() == 2 ? values[0] : missing, values.back()};
}

}  // namespace

Images::Images(const Shape& shape, size_t axes, bool is_channels_last)
    : axes(axes), is_channels_last(is_channels_last) {
  if (shape.size() != axes + 2)
    throw std::invalid_argument(fmt::format("its input has {} axes, not {}", shape.size(), axes + 2));
  batch = shape[0];
  channels = is_channels_last ? shape.back() : shape[1];
  pixels = as_pair(std::span(shape).subspan(is_channels_last ? 1 : 2, axes), 1);
}

Shape Images::shape() const {
  Shape all{batch};
  all.insert(all.end(), pixels.end() - axes, pixels.end());
  all.insert(is_channels_last ? all.end() : all.begin() + 1, channels);
  return all;
}

std::string Images::text() const {
  return fmt::format("c={} h={} w={} batch={}", channels, pixels[0], pixels[1], batch);
}

Window::Window(const Node& node, const Shape& sizes)
    : auto_pad(attribute<std::string>(node, "auto_pad", "NOTSET")),
      rounds_up(attribute<int64_t>(node, "ceil_mode", 0) != 0) {
  const size_t axes = sizes.size();
  leave_out_if(axes != 1 && axes != 2, "it has more than two dimensions");
  const Shape strides = attribute(node, "strides", Shape(axes, 1));
  const Shape dilations = attribute(node, "dilations", Shape(axes, 1));
  const Shape pads = attribute(node, "pads", Shape(2 * axes, 0));
  leave_out_if(strides.size() != axes || dilations.size() != axes || pads.size() != 2 * axes ||
                   attribute(node, "kernel_shape", sizes) != sizes || std::ranges::min(strides) < 1 ||
                   std::ranges::min(dilations) < 1 || std::ranges::min(pads) < 0 ||
                   std::ranges::min(sizes) < 1 || (auto_pad != "NOTSET" && std::ranges::max(pads) > 0),
               "its attributes do not agree");
  size = as_pair(sizes, 1);
  stride = as_pair(strides, 1);
  dilation = as_pair(dilations, 1);
  before = as_pair(std::span(pads).first(axes), 0);
  after = as_pair(std::span(pads).last(axes), 0);
  // ONNX Runtime pads those otherwise than ONNX says.
  leave_out_if(auto_pad.starts_with("SAME") && std::ranges::max(dilations) > 1,
               "it has auto_pad and a dilation");
  leave_out_if(auto_pad != "NOTSET" && rounds_up, "it has auto_pad and ceil_mode");
  for (size_t axis = 0; axis < 2; ++axis) {
    // There it crops the image.
    leave_out_if(auto_pad.starts_with("SAME") && stride[axis] > size[axis] + 1,
                 "it has auto_pad and a stride past its window");
    // There it drops a last window that would start in the padding, though its inferred shapes count one.
    leave_out_if(rounds_up && (after[axis] > 0 || stride[axis] > size[axis]),
                 "it has ceil_mode, and padding or a stride past its window");
  }
}

std::string Window::slide_over(Images& images) const {
  auto first = before;
  auto last = after;
  for (size_t axis = 0; axis < 2; ++axis) {
    int64_t& pixels = images.pixels[axis];
    const int64_t step = stride[axis];
    const int64_t reach = (size[axis] - 1) * dilation[axis] + 1;
    if (auto_pad.starts_with("SAME")) {
      const int64_t total = std::max<int64_t>((pixels - 1) / step * step + reach - pixels, 0);
      first[axis] = (total + (auto_pad == "SAME_LOWER" ? 1 : 0)) / 2;
      last[axis] = total - first[axis];
    }
    const int64_t room = first[axis] + pixels + last[axis] - reach;
    const int64_t outputs = (room + (rounds_up ? step - 1 : 0)) / step + 1;
    last[axis] += std::max<int64_t>((outputs - 1) * step - room, 0);
    pixels = outputs;
    if (outputs < 0) throw std::invalid_argument("its window does not fit in its padded input");
  }
  return fmt::format("size={} stride={} pad={}x{}", fmt::join(size, "x"), fmt::join(stride, "x"),
                     fmt::join(first, "x"), fmt::join(last, "x"));
}

}  // namespace tilesmith::onnx
