// Each output pixel folds its window into a few vectors of channels. Where the channels fill no whole vectors,
// the last overlaps the one before.
#include "generators/halide/markers.h"
#include "generators/loops/fold.h"
#include "generators/ops/pixelwise.h"
#include "runtime/error.h"

namespace tilesmith::pool {
namespace {

using namespace images;
using Halide::reinterpret;

std::vector<Knob> knobs(const Key& key, const Machine& machine) {
  std::vector<Knob> all = pixelwise_knobs(key, machine);
  std::erase_if(all[0].values, [&](const std::string& lanes) { return std::stoi(lanes) > key[c]; });
  all.push_back(block_knob("vectors", {1, 2, 3, 4, 6, 8}, key[c] / std::stoi(all[0].values[0])));
  all.back().is_major = true;
  return all;
}

// Floats as unsigned integers in the same order, from minus infinity at zero. Every NaN lies above infinity,
// whereas a maximum of floats may drop one.
const Expr sign_bit{0x80000000U};
const Expr negative_nans{0x7FFFFFU};

Expr to_rank(const Expr& value) {
  return (reinterpret<uint32_t>(value) ^
          (reinterpret<uint32_t>(reinterpret<int32_t>(value) >> 31) | sign_bit)) -
         negative_nans;
}

Expr from_rank(const Expr& rank) {
  const Expr flipped = rank + negative_nans;
  return reinterpret<float>(flipped ^ (reinterpret<uint32_t>(~reinterpret<int32_t>(flipped) >> 31) | sign_bit));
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

  if (kernel.least(kernel[kind]) == largest && kernel.fixed(kind) == largest) {
    nest.store({accumulators}, at,
               from_rank(folded(nest, accumulators, window_row + window_rows, to_rank(value), Fold::largest)));
    return;
  }
  // Row by row, which keeps the mean of a whole image accurate.
  const Array sums = nest.local("sums", accumulators, 0.0F);
  const Nest rows(sums, window_rows);
  rows.store({accumulators}, {lane, vec},
             sums({lane, vec}) + folded(rows, accumulators, window_row, value, Fold::sum));
  const Expr count = select(kernel[kind] == int{mean}, down.count * across.count, down.most * across.most);
  nest.store({accumulators}, at, sums({lane, vec}) / Halide::cast<float>(count));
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
