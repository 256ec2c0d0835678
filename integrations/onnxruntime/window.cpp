#include "integrations/onnxruntime/window.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilesmith::onnx {
namespace {

Shape as_image(std::span<const int64_t> values, int64_t missing) {
  return values.size() == 1 ? Shape{missing, values[0]} : Shape(values.begin(), values.end());
}

std::string keys_of(const Window& window, const Shape& before, const Shape& after) {
  return fmt::format("size={} stride={} pad={}x{}", fmt::join(window.size, "x"), fmt::join(window.stride, "x"),
                     fmt::join(before, "x"), fmt::join(after, "x"));
}

}  // namespace

Images::Images(const Shape& shape, size_t axes, bool is_channels_last)
    : axes(axes), is_channels_last(is_channels_last) {
  if (shape.size() != axes + 2)
    throw std::invalid_argument(fmt::format("its input has {} axes, not {}", shape.size(), axes + 2));
  batch = shape[0];
  channels = is_channels_last ? shape.back() : shape[1];
  pixels = as_image(std::span(shape).subspan(is_channels_last ? 1 : 2, axes), 1);
}

Shape Images::shape() const {
  Shape all{batch};
  all.insert(all.end(), pixels.end() - axes, pixels.end());
  all.insert(is_channels_last ? all.end() : all.begin() + 1, channels);
  return all;
}

std::string Images::text() const {
  return fmt::format("c={}{} h={} w={} batch={}", channels, axes == 3 ? fmt::format(" d={}", pixels[0]) : "",
                     pixels.end()[-2], pixels.back(), batch);
}

Window::Window(const Node& node, const Shape& sizes)
    : auto_pad(attribute<std::string>(node, "auto_pad", "NOTSET")),
      rounds_up(attribute<int64_t>(node, "ceil_mode", 0) != 0) {
  const size_t axes = sizes.size();
  leave_out_if(axes < 1 || axes > 3, "it does not have one to three dimensions");
  const Shape strides = attribute(node, "strides", Shape(axes, 1));
  const Shape dilations = attribute(node, "dilations", Shape(axes, 1));
  const Shape pads = attribute(node, "pads", Shape(2 * axes, 0));
  const Shape extras = attribute(node, "output_padding", Shape(axes, 0));
  leave_out_if(strides.size() != axes || extras.size() != axes || dilations.size() != axes ||
                   pads.size() != 2 * axes || attribute(node, "kernel_shape", sizes) != sizes ||
                   std::ranges::min(strides) < 1 || std::ranges::min(dilations) < 1 ||
                   std::ranges::min(pads) < 0 || std::ranges::min(sizes) < 1 ||
                   (auto_pad != "NOTSET" && std::ranges::max(pads) > 0),
               "its attributes do not agree");
  size = as_image(sizes, 1);
  stride = as_image(strides, 1);
  dilation = as_image(dilations, 1);
  before = as_image(std::span(pads).first(axes), 0);
  after = as_image(std::span(pads).last(axes), 0);
  extra = as_image(extras, 0);
  // ONNX Runtime pads those otherwise than ONNX says.
  leave_out_if(auto_pad.starts_with("SAME") && std::ranges::max(dilations) > 1,
               "it has auto_pad and a dilation");
  leave_out_if(auto_pad != "NOTSET" && rounds_up, "it has auto_pad and ceil_mode");
  for (size_t axis = 0; axis < size.size(); ++axis) {
    // There it crops the image.
    leave_out_if(auto_pad.starts_with("SAME") && stride[axis] > size[axis] + 1,
                 "it has auto_pad and a stride past its window");
    // There it drops a last window that would start in the padding, though its inferred shapes count one.
    leave_out_if(rounds_up && (after[axis] > 0 || stride[axis] > size[axis]),
                 "it has ceil_mode, and padding or a stride past its window");
  }
}

std::string Window::slide_over(Images& in, Images& out) const {
  Shape first = before;
  Shape last = after;
  for (size_t axis = 0; axis < size.size(); ++axis) {
    int64_t& pixels = in.pixels[axis];
    const int64_t step = stride[axis];
    if (auto_pad.starts_with("SAME")) {
      const int64_t total = std::max<int64_t>((pixels - 1) / step * step + reach(axis) - pixels, 0);
      first[axis] = (total + (auto_pad == "SAME_LOWER" ? 1 : 0)) / 2;
      last[axis] = total - first[axis];
    }
    const int64_t room = first[axis] + pixels + last[axis] - reach(axis);
    const int64_t outputs = out.pixels[axis] = (room + (rounds_up ? step - 1 : 0)) / step + 1;
    if (outputs < 0) throw std::invalid_argument("its window does not fit in its padded input");
    last[axis] += std::max<int64_t>((outputs - 1) * step - room, 0);
    if (pixels > 0) continue;
    pixels = 1;
    --(last[axis] > 0 ? last[axis] : first[axis]);
  }
  return keys_of(*this, first, last);
}

std::string Window::spread_over(Images& in, Images& out) const {
  Shape last = after;
  for (size_t axis = 0; axis < size.size(); ++axis) {
    out.pixels[axis] =
        (in.pixels[axis] - 1) * stride[axis] + reach(axis) + extra[axis] - before[axis] - after[axis];
    if (out.pixels[axis] < 0) throw std::invalid_argument("its pads are larger than its output");
    if (in.pixels[axis] > 0) continue;
    in.pixels[axis] = 1;
    last[axis] += stride[axis];
  }
  return fmt::format("{} out_pad={}", keys_of(*this, before, last), fmt::join(extra, "x"));
}

}  // namespace tilesmith::onnx
