// Conv, and the operators that keep a network's channels last between its convolutions.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "integrations/onnxruntime/epilogue.h"
#include "integrations/onnxruntime/window.h"

namespace tilesmith::onnx {
namespace {

constexpr int least_channels = 8;  // On fewer, ONNX Runtime's own products and means are as fast.

void expect_channels(int64_t given, int64_t wanted) {
  if (given != wanted)
    throw std::invalid_argument(fmt::format("its input has {} channels, not {}", given, wanted));
}

// One in NCHW that the window fits, whichever way it goes.
Shape small_image(int64_t channels, const Window& window, size_t axes) {
  Shape shape{1, channels};
  for (size_t axis = window.size.size() - axes; axis < window.size.size(); ++axis)
    shape.push_back(window.reach(axis) + window.before[axis] + window.after[axis]);
  return shape;
}

Work pool_whole_images(const Shape& x, const char* kind) {
  const Images in(x, x.size() == 3 ? 1 : 2);
  Images out = in;
  out.pixels = {1, 1};
  return {out.shape(), fmt::format("pool {} kind={} size={}", in.text(), kind, fmt::join(in.pixels, "x"))};
}

// With whole factors, several of ONNX's ways to place an output choose the same pixels.
const char* upsample_mode(const Node& node) {
  const auto mode = attribute<std::string>(node, "mode", "nearest");
  const auto places = attribute<std::string>(node, "coordinate_transformation_mode", "half_pixel");
  const auto rounding = attribute<std::string>(node, "nearest_mode", "round_prefer_floor");
  const bool is_centred = places == "half_pixel" || places == "pytorch_half_pixel";
  if (mode == "nearest" &&
      (is_centred ? rounding.starts_with("round") : places == "asymmetric" && rounding == "floor"))
    return "nearest";
  leave_out_if(mode != "linear" || !(is_centred || places == "align_corners"),
               "Tilesmith does not have its mode");
  return is_centred ? "linear" : "linear_corners";
}

}  // namespace

void map_conv(Layer& layer, const Node& node) {
  const Value weights = input_of(node, 1);
  leave_out_if(!constant_of<float>(weights), "its filters are not constant");
  const Shape bank = shape_of(weights);
  const auto groups = attribute<int64_t>(node, "group", 1);
  leave_out_if(bank.size() < 3 || count_of(bank) == 0 || groups < 1 || bank[0] % groups != 0,
               "its attributes do not agree");
  const size_t axes = bank.size() - 2;
  const Window window(node, {bank.begin() + 2, bank.end()});
  const bool is_nhwc = is_channels_last(node);
  const bool is_transposed = operator_of(node) == "ConvTranspose";
  const int64_t channels = is_transposed ? bank[0] : bank[1] * groups;
  const int64_t filters = is_transposed ? bank[1] * groups : bank[0];
  const std::string operation = is_transposed ? "conv_transpose" : axes == 3 ? "conv3d" : "conv";
  if (operation != "conv") {
    leave_out_if((groups > 1 || is_transposed) && filters / groups < least_channels,
                 "it has too few filters to gain");
    leave_out_if(is_transposed && (axes == 3 || window.auto_pad.starts_with("SAME") ||
                                   !attribute(node, "output_shape", Shape()).empty()),
                 "it has three dimensions, auto_pad or output_shape");
    leave_out_if(!is_nhwc && !layer.will_move, "its input's rank is not known");
  }

  layer.weights = weights.GetName();
  layer.weights_per_channel = count_of(bank) / bank[0] / (is_transposed ? bank[1] : 1);
  layer.weight_groups = groups;
  layer.scale.assign(filters, 1);
  layer.shift =
      input_of(node, 2) == nullptr ? std::vector<double>(filters) : channel_constants(node, 2, filters);
  if (!is_nhwc)
    layer.likely_x =
        is_fixed(input_of(node, 0)) ? shape_of(input_of(node, 0)) : small_image(channels, window, axes);
  fuse_epilogue(layer, is_nhwc ? 1 : axes + 1);
  layer.work = [=, will_move = layer.will_move](const Shapes& shapes) {
    Images in(shapes[slot::x], axes, is_nhwc);
    expect_channels(in.channels, channels);
    Images out = in;
    out.channels = filters;
    const std::string keys = is_transposed ? window.spread_over(in, out) : window.slide_over(in, out);
    return Work{.out = out.shape(),
                .problem = fmt::format("{} {} filters={} {} dilation={} groups={} layout={}", operation,
                                       in.text(), filters, keys, fmt::join(window.dilation, "x"), groups,
                                       is_nhwc || will_move ? "nhwc" : "nchw"),
                .widened = {in.shape()}};
  };
}

void map_pool(Layer& layer, const Node& node) {
  const std::string kind = operator_of(node);
  leave_out_if(node.GetOutputs().size() > 1, "it gives indices");
  const bool counts_padding = attribute<int64_t>(node, "count_include_pad", 0) != 0;
  const char* fold = kind.ends_with("MaxPool") ? "max" : counts_padding ? "mean_with_padding" : "mean";
  if (kind.starts_with("Global")) {
    layer.work = [=](const Shapes& shapes) { return pool_whole_images(shapes[slot::x], fold); };
    return;
  }
  const Shape sizes = attribute(node, "kernel_shape", Shape());
  const Window window(node, sizes);
  leave_out_if(std::ranges::max(window.dilation) > 1, "it has a dilation");
  leave_out_if(counts_padding && window.rounds_up, "it has count_include_pad and ceil_mode");
  layer.work = [=](const Shapes& shapes) {
    Images in(shapes[slot::x], sizes.size());
    Images out = in;
    const std::string keys = window.slide_over(in, out);
    return Work{.out = out.shape(),
                .problem = fmt::format("pool {} kind={} {}", in.text(), fold, keys),
                .widened = {in.shape()}};
  };
}

// PyTorch's mean over the pixels, once the channels are last.
void map_mean(Layer& layer, const Node& node) {
  const auto given = constant_of<int64_t>(input_of(node, 1));
  std::set<int64_t> axes;
  for (const int64_t axis : given ? Shape(given->begin(), given->end()) : attribute(node, "axes", Shape()))
    axes.insert((axis + 4) % 4);
  const Shape shape = shape_of(input_of(node, 0));
  leave_out_if(shape.size() != 4 || shape[3] < least_channels || axes != std::set<int64_t>{1, 2}, "");
  layer.work = [keeps_axes = attribute<int64_t>(node, "keepdims", 1) != 0](const Shapes& shapes) {
    const Shape& x = shapes[slot::x];
    Work work = pool_whole_images(x, "mean");
    if (!keeps_axes) work.out = {x[0], x.back()};
    return work;
  };
}

void map_resize(Layer& layer, const Node& node) {
  // ONNX Runtime would move its input's channels, but not its factors.
  leave_out_if(node.GetSinceVersion() < 11, "it is older than opset 11");
  const char* mode = upsample_mode(node);
  leave_out_if(!attribute(node, "axes", Shape()).empty() || attribute<int64_t>(node, "antialias", 0) != 0 ||
                   attribute<int64_t>(node, "exclude_outside", 0) != 0 ||
                   attribute<std::string>(node, "keep_aspect_ratio_policy", "stretch") != "stretch",
               "Tilesmith does not have its mode");
  // `sizes` would make the factors depend on the input's shape, which a file may declare wrongly.
  const auto scales = constant_of<float>(input_of(node, 2));
  leave_out_if(!scales || scales->empty() || input_of(node, 2).IsFromOuterScope(),
               "it has `sizes`, or scales that are not constants of its own graph");
  const std::vector<double> given(scales->begin(), scales->end());
  leave_out_if(given.size() != 4, "it does not have two dimensions");
  leave_out_if(
      !std::ranges::all_of(given, [](double one) { return one >= 1 && one <= 1024 && one == std::floor(one); }),
      "its factors are not whole numbers");
  const Images factors({given.begin(), given.end()}, 2, is_channels_last(node));
  leave_out_if(factors.batch != 1 || factors.channels != 1, "it resizes more than the pixels");
  fuse_residual(layer);
  layer.work = [=](const Shapes& shapes) -> Work {
    const Images in(shapes[slot::x], 2);
    Images out = in;
    std::ranges::transform(in.pixels, factors.pixels, out.pixels.begin(), std::multiplies());
    return {out.shape(),
            fmt::format("upsample {} factor={} mode={}", in.text(), fmt::join(factors.pixels, "x"), mode)};
  };
}

void map_normalization(Layer& layer, const Node& node) {
  leave_out_if(node.GetOutputs().size() > 1 || attribute<int64_t>(node, "training_mode", 0) != 0 ||
                   attribute<int64_t>(node, "spatial", 1) == 0,
               "it is not for inference on channels");
  const auto [scale, shift] = normalization_of(node);
  layer.scale = scale;
  layer.shift = shift;
  fuse_epilogue(layer);
  layer.work = [channels = std::ssize(scale)](const Shapes& shapes) -> Work {
    const Shape& x = shapes[slot::x];
    expect_channels(x.back(), channels);
    return {x, scaling(x, {x.back()})};
  };
}

// The product that ends a squeeze-and-excitation block.
void map_gate(Layer& layer, const Node& node) {
  Value images = input_of(node, 0);
  Value gates = input_of(node, 1);
  const auto is_gates = [](const Shape& shape) {
    return shape.size() == 4 && shape[1] == 1 && shape[2] == 1 && shape[3] >= least_channels;
  };
  if (is_gates(shape_of(images))) std::swap(images, gates);
  leave_out_if(!is_gates(shape_of(gates)) || gates.IsConstantInitializer() || images.IsConstantInitializer() ||
                   shape_of(images).size() != 4 || shape_of(images)[3] != shape_of(gates)[3],
               "");
  layer.inputs = {images.GetName(), gates.GetName()};
  fuse_epilogue(layer);
  // The shapes that the model declares may be wrong.
  layer.work = [](const Shapes& shapes) {
    const Shape out = broadcast_shape(shapes[slot::x], shapes[slot::y]);
    Shape factors = out;
    if (out.size() == 4) factors[1] = factors[2] = 1;
    if (broadcast_shape(factors, shapes[slot::y]) != factors) factors = out;
    return Work{.out = out, .problem = scaling(out, factors), .widened = {out, factors}};
  };
}

}  // namespace tilesmith::onnx
