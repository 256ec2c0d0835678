// Convolution on the GPU with a thread for each output. It wins where a group has too few filters to share its
// pixels among them, as in depthwise layers.
#include "generators/cost/tile_shape.h"
#include "generators/gpu/thread_block.h"
#include "generators/ops/algorithm.h"
#include "generators/ops/conv/definition.h"

namespace tilesmith::conv {
namespace {

using namespace gpu;

std::vector<Knob> knobs(const Key& key, const Machine& /*machine*/) {
  if (key[group_filters] > 8) return {};
  return {{"threads", {"256", "128", "64"}, true}};
}

std::optional<double> estimate(const Key& key, const Machine& /*machine*/, const Schedule& schedule) {
  const ProductSize size = size_of(key);
  const int threads = knob_number(schedule, "threads");
  return launch_cycles({.shape = {threads, 1, 1, false},
                        .blocks = blocks_of(size.batch * size.rows * size.columns, threads),
                        .stages = 1,
                        .steps_per_stage = size.depth,
                        .unroll = 1.0 * key[size_w],
                        .global = 2.0 * threads});
}

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  const Layer layer(kernel);
  const Result result = layer.result();
  const int block_threads = knob_number(schedule, "threads");
  const Expr pixels = kernel.once(kernel[out_h] * kernel[out_w]);
  const Expr count = kernel.once(kernel[batch] * kernel[filters] * pixels);
  const ThreadBlock threads(result.out, {block_threads, 1, 1, false}, ceil_div(count, block_threads), 1);

  // Adjacent threads take adjacent outputs.
  const Expr index = block * block_threads + thread;
  const Expr filter = (layer.is_nhwc() ? index : index / pixels) % kernel[filters];
  const Cell cell{(layer.is_nhwc() ? index / kernel[filters] : index) % pixels, filter % kernel[group_filters],
                  index / (pixels * kernel[filters]) * kernel[groups] + filter / kernel[group_filters]};

  // NHWC threads differ in their filter, so there each term has a row of all the filters.
  const Var channel("channel");
  const Var packed_filter("packed_filter");
  const auto packed = kernel.packed_weights(
      {{kernel[filters]}, {kernel[size_w]}, {kernel[size_h]}, {kernel[group_c]}}, packed_type(kernel));
  std::vector<Loop> terms{{tap_x, kernel[size_w]}, {tap_y, kernel[size_h]}, {channel, kernel[group_c]}};
  Nest(packed.written, {terms})
      .store({{{packed_filter, kernel[filters]}}}, {packed_filter, tap_x, tap_y, channel},
             layer.weights({tap_x, tap_y, channel, packed_filter}));

  terms[0].run = unrolled_up_to(16, kernel[size_w]);
  const Expr is_output = below(index, count, block_threads);
  const Corner corner = corner_of(kernel, {cell.row, 0, 0});
  const Expr pixel = pixel_or_zero(
      kernel, layer, {corner.x + tap_x * kernel[dilation_w], corner.y + tap_y * kernel[dilation_h], channel},
      cell.item, is_output);
  threads.store(result, {is_output}, cell,
                threads.sum(terms, pixel * packed.read({filter, tap_x, tap_y, channel})));
}

}  // namespace

extern const Algorithm gpu_depthwise{.name = "depthwise",
                                     .summary = "Gives each output a thread.",
                                     .knobs = knobs,
                                     .estimate = estimate,
                                     .generate = generate};

}  // namespace tilesmith::conv
