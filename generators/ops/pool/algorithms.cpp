// Each output pixel folds its window into a few vectors of channels. Where the channels fill no whole vectors,
// the last overlaps the one before.
#include "generators/halide/markers.h"
#include "generators/loops/fold.h"
#include "generators/ops/pixelwise.h"
#include "runtime/error.h"

namespace tilesmith::pool {
namespace {

using namespace images;

std::vector<Knob> knobs(const Key& key, const Machine& machine) {
  std::vector<Knob> all = pixelwise_knobs(key, machine);
  std::erase_if(all[0].values, [&](const std::string& lanes) { return std::stoi(lanes) > key[c]; });
  all.push_back(block_knob("vectors", {1, 2, 3, 4, 6, 8}, key[c] / std::stoi(all[0].values[0])));
  all.back().is_major = true;
  return all;
}

// The pixels of a window along an axis, without the padding.
Share window_of(const KernelBuilder& kernel, const Expr& output, int across) {
  const Expr start = output * kernel[stride_h + across] - kernel[pad_top + across];
  const Expr first = sealed(max(start, 0));
  return {first, sealed(min(start + kernel[size_h + across], kernel[h + across]) - first),
          kernel[size_h + across]};
}

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  const int lanes = knob_number(schedule, "lanes");
  const int vectors = knob_number(schedule, "vectors");
  if (kernel.least(kernel[c]) < lanes) reject("the channels must fill a vector");
  const Var pixel("pixel");
  const Var tap_x("tap_x");
  const Var tap_y("tap_y");

  const TaskGrid grid =
      share_rows(kernel, ceil_div(kernel[c], lanes * vectors), kernel[size_h] * kernel[size_w]);
  const Nest nest(kernel.output(output_shape(kernel)),
                  {{{panel, grid.columns.most}, {pixel, kernel[out_w]}, {row, grid.rows.most}, grid.loop},
                   {row < grid.rows.count, panel < grid.columns.count}});
  const std::vector<Loop> accumulators{{lane, lanes, Run::vectorized}, {vec, vectors, Run::unrolled}};
  const Expr channel = min(((grid.columns.first + panel) * vectors + vec) * lanes, kernel[c] - lanes) + lane;
  const Expr y = grid.rows.first + row;
  const Share down = window_of(kernel, y, 0);
  const Share across = window_of(kernel, pixel, 1);
  const Loops window_row{{{tap_x, across.most}}, {tap_x < across.count}};
  const Loops window_rows{{{tap_y, down.most}}, {tap_y < down.count}};
  const Expr value = input_of(kernel)({channel, across.first + tap_x, down.first + tap_y, grid.item});
  const std::vector<Expr> at{channel, pixel, y, grid.item};

  if (kernel.is(kind, largest)) {
    nest.store({accumulators}, at, maximum_of(nest, accumulators, window_row + window_rows, value));
    return;
  }
  // Row by row, which keeps the mean of a whole image accurate.
  const Expr sum = sum_in_blocks(nest, accumulators, window_row, window_rows, value);
  const Expr count = select(kernel[kind] == int{mean}, down.count * across.count, down.most * across.most);
  nest.store({accumulators}, at, sum / Halide::cast<float>(count));
}

const Algorithm windows{.name = "windows",
                        .summary = "Folds each window into a few vectors of channels.",
                        .knobs = knobs,
                        .estimate = pixelwise_estimate,
                        .generate = generate,
                        .phrases = {{"vectors", "Registers hold {0} vector(s) of channels."}}};

}  // namespace

extern const Algorithms algorithms{.on_cpu = {&windows}};

}  // namespace tilesmith::pool
