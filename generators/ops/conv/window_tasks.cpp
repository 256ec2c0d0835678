#include "generators/ops/conv/window_tasks.h"

#include "generators/matmul/depth_blocks.h"
#include "generators/matmul/tile_store.h"

namespace tilesmith::conv {
namespace {

constexpr int most_held = 1 << 18;  // Floats, in a task's window and in its staged sums.
constexpr int most_task_filters = 1024;

const Var line("y");  // An output row, counted within a task.

// The rows of a window: all those that a band of outputs spans or, if they are fewer, each output's own.
struct WindowRows {
  WindowRows(KernelBuilder& kernel, const Expr& band)
      : is_sparse(kernel.once(select(band * kernel[size_h] < (band - 1) * kernel[stride_h] +
                                                                 last_tap(kernel, size_h, dilation_h) + 1,
                                     1, 0)) == 1),
        output_step(kernel.once(select(is_sparse, kernel[size_h], kernel[stride_h]))),
        tap_step(kernel.once(select(is_sparse, 1, kernel[dilation_h]))) {}

  [[nodiscard]] Expr of(const Expr& y, const Expr& tap) const { return y * output_step + tap * tap_step; }

  [[nodiscard]] Expr count(const KernelBuilder& kernel, const Expr& outputs) const {
    return of(outputs - 1, kernel[size_h] - 1) + 1;
  }

  // How far the window's row is below its first, in the image.
  [[nodiscard]] Expr distance(const KernelBuilder& kernel, const Expr& index) const {
    return select(is_sparse,
                  index / kernel[size_h] * kernel[stride_h] + index % kernel[size_h] * kernel[dilation_h],
                  index);
  }

  Expr is_sparse, output_step, tap_step;
};

// The pixels across a window. Under a dilation, a tile reads no more padding than its own width.
struct WindowColumns {
  WindowColumns(KernelBuilder& kernel, int tile_pixels)
      : kernel(kernel),
        margin(kernel.once(
            select(kernel[dilation_w] == 1, max(kernel[pad_left], kernel[pad_right]),
                   min(max(kernel[pad_left], kernel[pad_right]), (tile_pixels - 1) * kernel[stride_w])))) {}

  [[nodiscard]] Expr span(const Expr& outputs) const {
    return (outputs - 1) * kernel[stride_w] + last_tap(kernel, size_w, dilation_w) + 1;
  }
  [[nodiscard]] Expr most(const Expr& outputs) const {
    return kernel.once(min(span(outputs), kernel[w] + 2 * margin));
  }
  [[nodiscard]] Expr first_pixel(const Expr& output) const {
    return output * kernel[stride_w] - kernel[pad_left];
  }

  [[nodiscard]] Share of(const Share& outputs) const {
    const Expr start = first_pixel(outputs.first);
    const Expr largest = most(min(outputs.most, kernel[out_w]));
    if (known(kernel[dilation_w]) == 1) return {start, span(outputs.count), largest};
    const Expr first = sealed(max(start, -margin));
    return {first, sealed(min(start + span(outputs.count), kernel[w] + margin) - first), largest};
  }

  KernelBuilder& kernel;
  Expr margin;
};

// As large as most_held allows.
struct TaskSize {
  TaskSize(KernelBuilder& kernel, const Schedule& schedule, const Expr& channels, const Expr& filters,
           bool is_staged)
      : tile(tile_shape(schedule)),
        columns(kernel, tile.mr),
        band(kernel.once(clamp(kernel.once(most_held / (kernel[size_h] * channels)) / columns.most(tile.mr), 1,
                               min(kernel[out_h], knob_number(schedule, "band"))))),
        rows(kernel, band),
        segments(kernel, ceil_div(kernel[out_w], tile.mr),
                 max(most_pixels(kernel, channels, filters, is_staged) / tile.mr, 1)) {}

  // Of an output row.
  [[nodiscard]] Expr most_pixels(KernelBuilder& kernel, const Expr& channels, const Expr& filters,
                                 bool is_staged) const {
    const Expr room = kernel.once(most_held / channels / rows.count(kernel, band));
    return kernel.once(min(
        select(columns.most(kernel[out_w]) <= room, max_size, (room - columns.span(1)) / kernel[stride_w] + 1),
        most_held / (is_staged ? 16 : 1) / (band * filters)));
  }

  // What these output rows and pixels read.
  [[nodiscard]] WindowArea area(KernelBuilder& kernel, const Expr& item, const Share& channels,
                                const Share& lines, const Share& pixels) const {
    const Expr top = lines.first * kernel[stride_h] - kernel[pad_top];
    return {.item = item,
            .channels = channels,
            .pixels = columns.of(pixels),
            .rows = {0, rows.count(kernel, lines.count), kernel.once(rows.count(kernel, lines.most))},
            .y_of = [&kernel, top, this](const Expr& index) { return top + rows.distance(kernel, index); },
            .has_padding_rows = false};
  }

  TileShape tile;
  WindowColumns columns;
  Expr band;
  WindowRows rows;
  EvenShares segments;  // Of a row's strips.
};

// A task's outputs as a run of pixels for each row. Whole rows may be one run, which fills the squares of a
// transpose better.
class OutputRuns {
 public:
  OutputRuns(KernelBuilder& kernel, Expr is_one_run) : kernel_(kernel), is_one_run_(std::move(is_one_run)) {}

  [[nodiscard]] ResultBlock block(const Share& lines, const Share& pixels, const Share& columns,
                                  const Expr& item) const {
    const Expr width = kernel_[out_w];
    return {.rows = {lines.first * width + pixels.first, sealed(either(lines.count * width, pixels.count)),
                     kernel_.once(either(lines.most * width, pixels.most))},
            .columns = columns,
            .item = item,
            .lines = {0, sealed(either(1, lines.count)), kernel_.once(either(1, lines.most))},
            .line_step = width};
  }

  // Of a pixel in the current `line`.
  [[nodiscard]] Offset offset(const Expr& pixel, const Expr& column) const {
    return {line * kernel_.once(either(kernel_[out_w], 0)) + pixel, column, line * kernel_.once(either(0, 1))};
  }

 private:
  [[nodiscard]] Expr either(const Expr& in_one_run, const Expr& otherwise) const {
    return select(is_one_run_, in_one_run, otherwise);
  }

  KernelBuilder& kernel_;
  Expr is_one_run_;
};

// Whether a tap meets the image for any of `count` outputs, down the image (axis 0) or across it.
Expr meets_image(const KernelBuilder& kernel, int axis, const Expr& first, int count, const Expr& tap) {
  if (known(kernel[pad_top + axis] + kernel[pad_bottom + axis]) == 0) return truth(true);
  const Expr pixel = first * kernel[stride_h + axis] + tap * kernel[dilation_h + axis] - kernel[pad_top + axis];
  return sealed_condition(pixel + (count - 1) * kernel[stride_h + axis] >= 0 && pixel < kernel[h + axis]);
}

Loops tile_loops(const Schedule& schedule, const TaskSize& size, const TaskGrid& grid, const Share& pixels,
                 const Expr& depth_blocks) {
  Loops tiles{{{strip, size.segments.size}, {line, grid.rows.most}, {DepthBlocks::block, depth_blocks}},
              {line < grid.rows.count, panel < grid.columns.count, strip * size.tile.mr < pixels.count}};
  tiles.loops.insert(knob_text(schedule, "order") == "panels_inside" ? tiles.loops.begin() : tiles.loops.end(),
                     {panel, grid.columns.most});
  return tiles;
}

double live_share_along(const Key& key, int axis) {
  const double dilation = key[dilation_h + axis];
  const auto dead = [&](double pad) { return pad * (pad + dilation) / (2 * dilation * key[stride_h + axis]); };
  const double size = key[size_h + axis];
  return std::max(1 / size,
                  1 - (dead(key[pad_top + axis]) + dead(key[pad_bottom + axis])) / (size * key[out_h + axis]));
}

}  // namespace

void generate_in_windows(KernelBuilder& kernel, const Layer& layer, const Schedule& schedule, Panels panels,
                         const Expr& depth_blocks,
                         const std::function<MicroKernel(const WindowTile&)>& define) {
  const TileShape tile = tile_shape(schedule);
  const Result result = layer.result();
  const bool is_staged = needs_staging(result, known(depth_blocks) != 1);
  const bool is_across = panels == Panels::across_groups;
  const Expr filter_count = kernel[is_across ? filters : group_filters];
  const Expr all_panels = kernel.once(ceil_div(filter_count, tile.nr()));
  const Expr most_panels = is_across ? 1 : kernel.once(min(all_panels, most_task_filters / tile.nr()));
  const Expr most_channels = is_across ? tile.nr() : kernel[group_c];
  const TaskSize size(kernel, schedule, most_channels, most_panels * tile.nr(), is_staged);

  const TaskGrid grid(kernel, knob_text(schedule, "split"), {kernel[out_h], size.band},
                      {all_panels, most_panels},
                      kernel.once((is_across ? kernel[batch] : layer.items()) * size.segments.count),
                      layer.threads, kernel[out_h] * kernel[out_w] > filter_count);
  const Expr item = grid.item / size.segments.count * (is_across ? kernel[groups] : 1);
  const Share pixels = elements_of(size.segments[grid.item % size.segments.count], tile.mr, kernel[out_w]);
  const Share own_filters = elements_of(grid.columns, tile.nr(), filter_count);
  const OutputRuns runs(kernel, result.is_transposed ? size.segments.count == 1 : truth(false));
  const Destination destination(kernel, result, is_staged, tile.lanes,
                                runs.block(grid.rows, pixels, own_filters, item),
                                tile_loops(schedule, size, grid, pixels, depth_blocks), {{grid.loop}});

  const WindowArea area = size.area(
      kernel, item,
      {is_across ? own_filters.first : 0, is_across ? own_filters.count : most_channels, most_channels},
      grid.rows, pixels);
  const Array window = copy_window(kernel, layer, area, destination.nest(), task);

  const Expr pixel = strip * tile.mr + row;
  const Offset offset = runs.offset(pixel, panel * tile.nr() + column_in(tile));
  const Expr x = simplified(size.columns.first_pixel(pixels.first) - area.pixels.first) +
                 pixel * kernel[stride_w] + tap_x * kernel[dilation_w];
  MicroKernel sum = define({item, own_filters.first + offset.column, [&](const Expr& element) {
                              return window({x * most_channels + element, size.rows.of(line, tap_y)});
                            }});
  sum.shape = tile;
  sum.rows = {pixels.first + strip * tile.mr, kernel[out_w]};
  sum.columns = {own_filters.first + panel * tile.nr(), filter_count};
  sum.depth.conditions.push_back(meets_image(kernel, 0, grid.rows.first + line, 1, tap_y));
  sum.depth.conditions.push_back(kernel[dilation_w] == 1 ||
                                 meets_image(kernel, 1, sum.rows.first, tile.mr, tap_x));
  store_tile(kernel, destination, sum, offset, DepthBlocks::block, depth_blocks);
}

double live_share(const Key& key) {
  return live_share_along(key, 0) * (key[dilation_w] == 1 ? 1 : live_share_along(key, 1));
}

}  // namespace tilesmith::conv
