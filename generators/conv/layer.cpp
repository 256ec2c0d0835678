#include "generators/conv/layer.h"

#include "generators/common/task_grid.h"
#include "generators/common/tile_shape.h"
#include "generators/common/transpose.h"

namespace tilesmith::conv {
namespace {

Expr image_elements(const KernelBuilder& kernel) { return kernel[batch] * kernel[c] * kernel[h] * kernel[w]; }
Expr out_elements(const KernelBuilder& kernel) {
  return kernel[batch] * kernel[filters] * kernel[out_h] * kernel[out_w];
}

enum class Direction : uint8_t { to_channels_last, to_channels_first };

// Transposes each image of a batch. Tasks take runs of pixels, and go through a few channels at a time.
void transpose_images(KernelBuilder& kernel, const Expr& threads, Direction direction, const Expr& channels,
                      const Expr& pixels, const Array& source, const Array& target) {
  const int lanes = kernel.lanes();
  const Var pixel_block("pixel_block");
  const Var channel_block("channel_block");
  const Expr blocks = ceil_div(pixels, lanes);
  const Expr task_blocks = kernel.once(min(ceil_div(blocks, threads), 512 / lanes));
  const Expr image_tasks = kernel.once(ceil_div(blocks, task_blocks));
  const Expr base = task / image_tasks * channels * pixels;
  const Expr first_pixel = (task % image_tasks * task_blocks + pixel_block) * lanes;
  const Nest nest(target, {{{pixel_block, task_blocks},
                            {channel_block, ceil_div(channels, lanes)},
                            {task, image_tasks * kernel[batch], Run::parallel}},
                           {first_pixel < pixels}});

  struct Axis {
    Expr first, extent;
  };
  Axis along{first_pixel, pixels};  // The source's rows run along this axis, and the target's along the other.
  Axis across{channel_block * lanes, channels};
  if (direction == Direction::to_channels_first) std::swap(along, across);
  const Expr block = load_or_zero(
      below(along.first + lane, along.extent, lanes),
      source({base + min(across.first + row, across.extent - 1) * along.extent + along.first + lane}));
  nest.store(
      {block_loops(lanes),
       {below(along.first + row, along.extent, lanes), below(across.first + lane, across.extent, lanes)}},
      {base + (along.first + row) * across.extent + across.first + lane}, transposed(nest, lanes, block));
}

}  // namespace

Layer::Layer(KernelBuilder& kernel)
    : image(kernel.input(Operand::x, {{image_elements(kernel)}})),
      weights(
          kernel.input(Operand::weights, {{kernel[size_w]}, {kernel[size_h]}, {kernel[c]}, {kernel[filters]}})),
      bias(kernel.input(Operand::bias, {{kernel[filters]}})),
      out(kernel.output({{out_elements(kernel)}})),
      out_address(kernel.input(Operand::out, {{out_elements(kernel)}})),
      threads(kernel.threads_for({out_elements(kernel), kernel[c], kernel[size_h], kernel[size_w]})) {}

FilterLookup pack_filters(KernelBuilder& kernel, int width, const Expr& depth, const FilterLookup& term) {
  const Var column("column");
  const Var k("k");
  const Expr filter = panel * width + column;
  const Expr panels = ceil_div(kernel[filters], width);
  const auto packed = kernel.packed_weights({{width}, {depth}, {panels}});
  Nest(packed.written, {{{column, width}, {k, depth}, {panel, panels}}})
      .store({}, {column, k, panel},
             select(filter < kernel[filters], term(min(filter, kernel[filters] - 1), k), 0.0F));
  return [=](const Expr& index, const Expr& at) -> Expr {
    const Expr first = first_lane(index);
    return packed.read({first % width + (index - first), at, first / width});
  };
}

FilterLookup pack_filters_channels_last(KernelBuilder& kernel, const Layer& layer, int width, const Expr& run) {
  return pack_filters(kernel, width, run * kernel[size_h], [&](const Expr& filter, const Expr& k) {
    const Expr x = k % run / kernel[c];
    return select(x < kernel[size_w],
                  layer.weights({min(x, kernel[size_w] - 1), k / run, k % run % kernel[c], filter}), 0.0F);
  });
}

ChannelsLast::ChannelsLast(KernelBuilder& kernel, const Layer& layer)
    : kernel_(kernel), layer_(layer), image_(layer.image), out_(layer.out) {
  if (kernel.fixed(layout) == nhwc) return;
  image_ = kernel.shared_scratch("channels_last_image", {image_elements(kernel)});
  transpose_images(kernel, layer.threads, Direction::to_channels_last, kernel[c], kernel[h] * kernel[w],
                   layer.image, image_);
  out_ = kernel.shared_scratch("channels_last_out", {out_elements(kernel)});
}

Expr ChannelsLast::element(const Expr& offset, const Expr& y, const Expr& item) const {
  return image_({(item * kernel_[h] + y) * (kernel_[w] * kernel_[c]) + offset});
}

Expr ChannelsLast::padded(const Expr& offset, const Expr& y, const Expr& item, const Expr& valid) const {
  // A row outside the image has no length, which makes one mask of all the conditions.
  const Expr length = select(y >= 0 && y < kernel_[h], kernel_[w] * kernel_[c], 0);
  return load_or_zero(valid && offset >= 0 && offset < length, element(offset, y, item));
}

Expr ChannelsLast::out_offset(const Expr& filter, const Expr& x, const Expr& y, const Expr& item) const {
  return ((item * kernel_[out_h] + y) * kernel_[out_w] + x) * kernel_[filters] + filter;
}

void ChannelsLast::finish() const {
  if (kernel_.fixed(layout) == nhwc) return;
  transpose_images(kernel_, layer_.threads, Direction::to_channels_first, kernel_[filters],
                   kernel_[out_h] * kernel_[out_w], out_, layer_.out);
}

double channels_last_cycles(const Key& key, const Machine& machine) {
  if (key[layout] == nhwc) return 0;
  const Operands sizes = operands_of(key);
  const auto elements = static_cast<double>(sizes.x + sizes.out);
  return elements * 4 / machine.lanes() + stall_cycles(machine, 2 * elements, 2 * elements);
}

}  // namespace tilesmith::conv
