#include "generators/ops/conv/window.h"

#include "generators/loops/transpose.h"

namespace tilesmith::conv {
namespace {

const Var window_row("window_row");
const Var window_run("window_run");
const Var window_vector("window_vector");

// Each run's last vector spills into the next run, which then overwrites it.
void copy_runs(KernelBuilder& kernel, const Layer& layer, const WindowArea& area, const Array& window,
               const Loops& rows) {
  const int lanes = kernel.lanes();
  const Expr is_one_run = kernel[c] == area.channels.most;

  const auto runs = [&](const Expr& pixels) { return select(is_one_run, 1, pixels); };
  const Expr offset = window_vector * lanes;
  const auto [is_inside, inside, padded] =
      layer.row_vector((area.pixels.first + window_run) * kernel[c] +
                           layer.group_of(area.item) * kernel[group_c] + area.channels.first + offset,
                       lanes, area.y_of(window_row), area.item);
  Loops vector{{{lane, lanes, Run::vectorized}}};
  const Expr value = select(branch("is_inside", is_inside, vector), inside, padded);
  Nest(window,
       Loops{{{window_vector,
               kernel.once(ceil_div(select(is_one_run, area.pixels.most, 1) * area.channels.most, lanes))},
              {window_run, kernel.once(runs(area.pixels.most))}},
             {window_run < runs(area.pixels.count),
              offset < select(is_one_run, area.pixels.count, 1) * area.channels.count}} +
           rows)
      .store(vector, {window_run * area.channels.most + offset + lane, window_row}, value);
}

// The last channels go first, since their spare lanes spill into the next pixel.
void transpose_squares(KernelBuilder& kernel, const Layer& layer, const WindowArea& area, const Array& window,
                       const Loops& rows) {
  const int lanes = kernel.lanes();
  const Expr channel_blocks = kernel.once(ceil_div(area.channels.most, lanes));
  const Expr channel = (channel_blocks - 1 - window_run) * lanes;
  const Expr pixel = window_vector * lanes;
  const Expr source_channel =
      area.channels.first +
      (known(kernel[group_c] % lanes) == 0 ? channel + row : min(channel + row, area.channels.count - 1));
  const auto vector = [&](const Expr& of) {
    return layer.row_vector(area.pixels.first + pixel, lanes, area.y_of(window_row), area.item, of);
  };
  Loops cases;
  const Expr source = select(branch("is_inside", vector(0).is_inside, cases), vector(source_channel).inside,
                             vector(source_channel).padded);
  const Nest squares(window, cases +
                                 Loops{{{window_vector, kernel.once(ceil_div(area.pixels.most, lanes))},
                                        {window_run, channel_blocks}},
                                       {channel < area.channels.count, pixel < area.pixels.count}} +
                                 rows);
  squares.store({block_loops(lanes)}, {(pixel + row) * area.channels.most + channel + lane, window_row},
                transposed(squares, lanes, source));
}

}  // namespace

Array copy_window(KernelBuilder& kernel, const Layer& layer, const WindowArea& area, const Nest& nest,
                  const Var& var) {
  const Expr pixels = layer.is_nhwc() ? area.pixels.most : round_up(area.pixels.most, kernel.lanes());
  Array window = kernel.task_scratch(
      "window", {odd_lines(pixels * area.channels.most + kernel.lanes()), area.rows.most}, nest, var);
  Loops rows{{{window_row, area.rows.most}}, {window_row < area.rows.count}};
  const Expr y = area.y_of(window_row);
  if (!area.has_padding_rows) rows.conditions.push_back(sealed_condition(y >= 0 && y < kernel[h]));
  (layer.is_nhwc() ? copy_runs : transpose_squares)(kernel, layer, area, window, rows);
  return window;
}

}  // namespace tilesmith::conv
