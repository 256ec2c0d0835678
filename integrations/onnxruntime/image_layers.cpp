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

std::vector<double> channel_constants(const Node& node, size_t input, size_t channels) {
  const auto values = constant_of<float>(input_of(node, input));
  leave_out_if(!values || values->size() != channels, "its parameters are not constant");
  return {values->begin(), values->end()};
}

void expect_channels(int64_t given, int64_t wanted) {
  if (given != wanted)
    throw std::invalid_argument(fmt::format("its input has {} channels, not {}", given, wanted));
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
  leave_out_if(bank.size() < 3 || count_of(bank) == 0 || groups < 1, "its attributes do not agree");
  const Window window(node, {bank.begin() + 2, bank.end()});
  const bool is_nhwc = is_channels_last(node);

  layer.weights = weights.GetName();
  layer.weights_per_channel = count_of(bank) / bank[0];
  layer.scale.assign(bank[0], 1);
  layer.shift =
      input_of(node, 2) == nullptr ? std::vector<double>(bank[0]) : channel_constants(node, 2, bank[0]);
  const Value image = input_of(node, 0);
  Images least({1, bank[1] * groups, bank[2] * window.dilation[0], bank.back() * window.dilation[1]}, 2, false);
  least.axes = bank.size() - 2;
  if (!is_nhwc) layer.likely_x = is_fixed(image) ? shape_of(image) : least.shape();
  fuse_epilogue(layer, is_nhwc ? 1 : bank.size() - 1);
  layer.work = [=](const Shape& x, const Shape& /*y*/) -> Work {
    const Images in(x, bank.size() - 2, is_nhwc);
    expect_channels(in.channels, bank[1] * groups);
    Images out = in;
    out.channels = bank[0];
    const std::string problem =
        fmt::format("conv {} filters={} {} dilation={} groups={} layout={}", in.text(), bank[0],
                    window.slide_over(out), fmt::join(window.dilation, "x"), groups, is_nhwc ? "nhwc" : "nchw");
    return {out.shape(), problem};
  };
}

void map_pool(Layer& layer, const Node& node) {
  const std::string kind = operator_of(node);
  leave_out_if(node.GetOutputs().size() > 1, "it gives indices");
  const bool counts_padding = attribute<int64_t>(node, "count_include_pad", 0) != 0;
  const char* fold = kind.ends_with("MaxPool") ? "max" : counts_padding ? "mean_with_padding" : "mean";
  if (kind.starts_with("Global")) {
    layer.work = [=](const Shape& x, const Shape& /*y*/) { return pool_whole_images(x, fold); };
    return;
  }
  const Shape sizes = attribute(node, "kernel_shape", Shape());
  const Window window(node, sizes);
  leave_out_if(std::ranges::max(window.dilation) > 1, "it has a dilation");
  leave_out_if(counts_padding && window.rounds_up, "it has count_include_pad and ceil_mode");
  layer.work = [=](const Shape& x, const Shape& /*y*/) -> Work {
    const Images in(x, sizes.size());
    Images out = in;
    const std::string problem = fmt::format("pool {} kind={} {}", in.text(), fold, window.slide_over(out));
    return {out.shape(), problem};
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
  layer.work = [keeps_axes = attribute<int64_t>(node, "keepdims", 1) != 0](const Shape& x, const Shape& /*y*/) {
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
               "it has no constant scales of its own");
  const std::vector<double> given(scales->begin(), scales->end());
  leave_out_if(given.size() != 4, "it does not have two dimensions");
  leave_out_if(
      !std::ranges::all_of(given, [](double one) { return one >= 1 && one <= 1024 && one == std::floor(one); }),
      "its factors are not whole numbers");
  const Images factors({given.begin(), given.end()}, 2, is_channels_last(node));
  leave_out_if(factors.batch != 1 || factors.channels != 1, "it resizes more than the pixels");
  fuse_residual(layer);
  layer.work = [=](const Shape& x, const Shape& /*y*/) -> Work {
    const Images in(x, 2);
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
  const int64_t channels = count_of(shape_of(input_of(node, 1)));
  layer.scale = channel_constants(node, 1, channels);
  layer.shift = channel_constants(node, 2, channels);
  const std::vector<double> mean = channel_constants(node, 3, channels);
  const std::vector<double> variance = channel_constants(node, 4, channels);
  const float epsilon = attribute(node, "epsilon", 1e-5F);
  for (int64_t i = 0; i < channels; ++i) {
    layer.scale[i] /= std::sqrt(variance[i] + epsilon);
    layer.shift[i] -= mean[i] * layer.scale[i];
  }
  fuse_epilogue(layer);
  layer.work = [=](const Shape& x, const Shape& /*y*/) -> Work {
    Images in(x, x.size() == 3 ? 1 : 2);
    expect_channels(in.channels, channels);
    in.pixels[0] *= std::exchange(in.batch, 1);  // All have the same factors.
    return {x, "scale " + in.text()};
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
  layer.x = images.GetName();
  layer.y = gates.GetName();
  fuse_epilogue(layer);
  layer.work = [](const Shape& x, const Shape& y) -> Work {
    Images in(x, 2);
    const Images factors(y, 2);
    expect_channels(in.channels, count_of({factors.pixels[0], factors.pixels[1], factors.channels}));
    if (in.batch == factors.batch) return {x, "scale " + in.text()};
    if (factors.batch == 1) {
      in.pixels[0] *= std::exchange(in.batch, 1);
      return {x, "scale " + in.text()};
    }
    if (in.batch != 1) throw std::invalid_argument("its inputs' batches differ");
    Work work{{factors.batch, x[1], x[2], x[3]}, "scale " + in.text(), {}};
    for (int64_t item = 0; item < factors.batch; ++item)
      work.calls.push_back({0, item * in.channels, item * count_of(x)});
    return work;
  };
}

}  // namespace tilesmith::onnx
