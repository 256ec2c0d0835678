// Direct convolution on the GPU. A block stages a window of the image once for all the taps of its filters, a
// few channels at a time. A thread takes some filters at a column of pixels. It wins on large images and
// filters.
#include "generators/cost/tile_shape.h"
#include "generators/gpu/thread_block.h"
#include "generators/gpu/tiled_product.h"
#include "generators/ops/algorithm.h"
#include "generators/ops/conv/definition.h"

namespace tilesmith::conv {
namespace {

using namespace gpu;

std::vector<Knob> knobs(const Key& key, const Machine& /*machine*/) {
  // A window grows with the filter and the stride, and past this even one channel's would fill shared memory.
  if (std::max<int64_t>({reach_h(key), reach_w(key), 4 * key[stride_h], 4 * key[stride_w]}) > 16) return {};
  std::vector<Knob> knobs =
      thread_knobs({"1x1", "2x2", "4x2", "4x4", "8x2", "8x4", "4x7", "8x7", "4x8", "8x8"});
  knobs.push_back({"block", {"8x16", "4x32", "8x32", "16x8", "8x8", "4x16", "2x16"}, true});
  knobs.push_back(block_knob("kc", {1, 2, 3, 4, 8, 16}, key[group_c]));
  return knobs;
}

// The product's rows are filters, its threads across are pixels of a row, and a thread's columns go down the
// image.
struct Window {
  Window(const Key& key, const Schedule& schedule)
      : tiling(tiling_of(schedule)),
        shape(shape_of(tiling)),
        block_filters(tiling.threads_down * tiling.rows),
        width((tiling.threads_across - 1) * key[stride_w] + static_cast<int>(reach_w(key))),
        height((tiling.columns - 1) * key[stride_h] + static_cast<int>(reach_h(key))),
        taps(key[size_h] * key[size_w]) {}

  Tiling tiling;
  BlockShape shape;
  int block_filters, width, height, taps;
};

std::optional<double> estimate(const Key& key, const Machine& /*machine*/, const Schedule& schedule) {
  const auto [tiling, shape, block_filters, width, height, taps] = Window(key, schedule);
  if (tiling.depth % tiling.unroll != 0 || tiling.unroll * key[size_h] * tiling.rows * tiling.columns > 1024)
    return std::nullopt;
  return launch_cycles({.shape = shape,
                        .blocks = key[batch] * key[groups] * blocks_of(key[group_filters], block_filters) *
                                  blocks_of(key[out_h], tiling.columns) *
                                  blocks_of(key[out_w], tiling.threads_across),
                        .stages = blocks_of(key[group_c], tiling.depth),
                        .steps_per_stage = 1.0 * tiling.depth * taps,
                        .unroll = 1.0 * tiling.unroll * key[size_h],
                        .shared = 1.0 * tiling.depth * ((width + 1) * height + (block_filters + 4) * taps),
                        .global = 1.0 * tiling.depth * (width * height + block_filters * taps)});
}

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  const Layer layer(kernel);
  const Window window(kernel.pattern().low, schedule);
  const Tiling& tiling = window.tiling;
  const bool is_nhwc = layer.is_nhwc();
  const Result result = layer.result();

  const Expr blocks_across = ceil_div(kernel[out_w], tiling.threads_across);
  const Expr blocks_down = ceil_div(kernel[out_h], tiling.columns);
  const Expr filter_blocks = ceil_div(kernel[group_filters], window.block_filters);
  const Expr first_filter = block % filter_blocks * window.block_filters;
  const Expr first_x = block / filter_blocks % blocks_across * tiling.threads_across;
  const Expr first_y = block / (filter_blocks * blocks_across) % blocks_down * tiling.columns;
  const Expr item = block / (filter_blocks * blocks_across * blocks_down);
  const ThreadBlock threads(result.out, window.shape,
                            filter_blocks * blocks_across * blocks_down * layer.items(),
                            ceil_div(kernel[group_c], tiling.depth));

  const auto channel_of = [&](const Expr& offset) { return stage * tiling.depth + offset; };
  const auto has_channel = [&](const Expr& offset) {
    return below(channel_of(offset), kernel[group_c], tiling.depth);
  };
  const int channel_rank = is_nhwc ? -1 : 3;
  const Lookup image = threads.operand(
      "window", {{window.width, 0, 1}, {window.height, 1}, {tiling.depth, channel_rank}},
      [&](const std::vector<Expr>& at) {
        return pixel_or_zero(kernel, layer,
                             {first_x * kernel[stride_w] - kernel[pad_left] + at[0],
                              first_y * kernel[stride_h] - kernel[pad_top] + at[1], channel_of(at[2])},
                             item, has_channel(at[2]));
      });
  const Factor filter_bank = plain_filters(kernel, layer);
  const Lookup weights = threads.operand(
      "weights", {{window.block_filters, 4, 4}, {window.taps, 0}, {tiling.depth, channel_rank}},
      [&](const std::vector<Expr>& at) {
        const Expr term =
            is_nhwc ? at[1] * kernel[group_c] + channel_of(at[2]) : channel_of(at[2]) * window.taps + at[1];
        return filter_bank.read(
            {first_filter + at[0], term, item,
             has_channel(at[2]) && below(first_filter + at[0], kernel[group_filters], window.block_filters)});
      });

  // Adjacent threads store adjacent outputs.
  const Expr x = is_nhwc ? thread / tiling.threads_down : thread % tiling.threads_across;
  const Expr f = is_nhwc ? row * tiling.threads_down + thread % tiling.threads_down
                         : thread / tiling.threads_across * tiling.rows + row;
  const Var step("step");
  const Var substep("substep");
  const Expr channel = step * tiling.unroll + substep;
  const Expr total = threads.sum({{tap_y, kernel[size_h], Run::unrolled},
                                  {substep, tiling.unroll, Run::unrolled},
                                  {tap_x, kernel[size_w]},
                                  {step, tiling.depth / tiling.unroll}},
                                 image({x * kernel[stride_w] + tap_x * kernel[dilation_w],
                                        column * kernel[stride_h] + tap_y * kernel[dilation_h], channel}) *
                                     weights({f, tap_y * kernel[size_w] + tap_x, channel}));

  const Expr pixel = (first_y + column) * kernel[out_w] + first_x + x;
  const Expr filter = first_filter + f;
  threads.store(result,
                {below(filter, kernel[group_filters], window.block_filters),
                 below(first_y + column, kernel[out_h], tiling.columns),
                 below(first_x + x, kernel[out_w], tiling.threads_across)},
                {pixel, filter, item}, total);
}

}  // namespace

extern const Algorithm gpu_direct{
    .name = "direct",
    .summary = "Stages a window of the image once for all the taps.",
    .knobs = knobs,
    .estimate = estimate,
    .generate = generate,
    .phrases = {{"tile", "A thread holds accumulators for {1} filters by {2} rows of the output."},
                {"kc", "A block has up to {0} channels."}}};

}  // namespace tilesmith::conv
