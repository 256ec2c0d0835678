// Winograd's minimal filtering for 3x3 layers of stride 1. A tile of outputs costs one product for each point
// of its transform: 36 for 4x4 outputs, in place of 144. It wins wherever the channels repay the transforms.
//
//   task    a block of tiles: transform their inputs
//   panel   one register tile's filters: multiply at each point, then transform back while both are in cache
#include <bit>

#include "generators/common/register_tile.h"
#include "generators/common/task_grid.h"
#include "generators/conv/layer.h"
#include "generators/conv/winograd_transform.h"
#include "runtime/error.h"

namespace tilesmith::conv {
namespace {

constexpr int taps = 3;

std::vector<Knob> knobs(const Key& key, const Machine& machine) {
  if (key[size_h] != taps || key[size_w] != taps || key[stride_h] != 1 || key[stride_w] != 1) return {};
  const int64_t most_tiles = int64_t{key[batch]} * ((key[out_h] + 1) / 2) * ((key[out_w] + 1) / 2);
  std::vector<Knob> knobs = tile_knobs(machine, most_tiles, key[filters], key[c]);
  knobs.push_back({"outputs", {"2x2", "3x2", "3x3", "4x2", "4x3", "4x4", "5x4", "5x5", "6x4", "6x6"}, true});
  knobs.push_back(block_knob("block", {7, 14, 21, 28, 42, 56, 84}, most_tiles));
  knobs.push_back(block_knob("kc", {64, 128, 256, 512}, key[c]));
  knobs.push_back({"prefetch", {"none", "weights", "pixels", "both"}});
  knobs.push_back(split_knob(machine));
  return knobs;
}

std::optional<double> estimate(const Key& key, const Machine& machine, const Schedule& schedule) {
  const TileShape tile = tile_shape(schedule);
  const auto [height, width] = knob_pair(schedule, "outputs");
  const double points = (height + 2) * (width + 2);
  const double tiles = key[batch] * blocks_of(key[out_h], height) * blocks_of(key[out_w], width);
  const double strips = blocks_of(tiles, tile.rows);
  const double blocks = blocks_of(strips, std::max(1, knob_number(schedule, "block") / tile.rows));
  const double weights = points * key[c] * key[filters];
  const double block_elements = points * tiles / blocks * (key[c] + tile.columns());
  const double vectors = blocks_of(key[c], machine.lanes()) + blocks_of(key[filters], tile.lanes);
  const double kc = std::min(key[c], knob_number(schedule, "kc"));
  const auto pixels = static_cast<double>(operands_of(key).x + operands_of(key).out);
  const std::string& prefetch = knob_text(schedule, "prefetch");
  const auto exposed = [&](std::string_view what) { return is_prefetched(prefetch, what) ? 1.0 : 2.5; };
  const double steps = points * strips * blocks_of(key[filters], tile.columns()) * key[c];
  const double cycles =
      0.04 * steps * (5 - exposed("weights") - exposed("pixels")) +
      points * product_cycles(schedule, tiles, key[filters], key[c], blocks_of(key[c], kc)) +
      points * tiles * vectors * (2 + points / 16) +
      stall_cycles(machine, weights * strips, kc * tile.columns()) +
      exposed("weights") * stall_cycles(machine, weights * blocks, weights + block_elements) +
      exposed("pixels") * stall_cycles(machine, pixels, pixels) +
      stall_cycles(machine, points * tiles * key[c] * blocks_of(key[filters], tile.columns()), block_elements) +
      channels_last_cycles(key, machine);
  // Larger tiles seldom pass verification, so they wait until the search has tried the smaller ones.
  return points > 48 ? 1.3 * cycles : cycles;
}

std::vector<Expr> collect(int count, const std::function<Expr(int)>& element) {
  std::vector<Expr> elements;
  elements.reserve(count);
  for (int i = 0; i < count; ++i) elements.push_back(element(i));
  return elements;
}

const Var tile_index("tile_index");  // Within a task.
const Var point_x("point_x");
const Var point_y("point_y");
const Var point("point");

class WinogradGenerator {
 public:
  WinogradGenerator(KernelBuilder& kernel, const Schedule& schedule)
      : kernel_(kernel),
        schedule_(schedule),
        layer_(kernel),
        view_(kernel, layer_),
        tile_(tile_shape(schedule)),
        down_(knob_pair(schedule, "outputs").first, taps),
        across_(knob_pair(schedule, "outputs").second, taps),
        points_(down_.points() * across_.points()),
        tiles_w_(kernel.once(ceil_div(kernel[out_w], across_.outputs()))),
        tiles_h_(kernel.once(ceil_div(kernel[out_h], down_.outputs()))),
        tiles_(kernel.once(kernel[batch] * tiles_h_ * tiles_w_)),
        panels_(ceil_div(kernel[filters], tile_.columns())),
        block_strips_(std::max(1, knob_number(schedule, "block") / tile_.rows)),
        grid_(kernel, schedule, {ceil_div(tiles_, tile_.rows), block_strips_}, {panels_, panels_}, 1,
              layer_.threads, tiles_ * 4 > kernel[filters]) {}

  void generate() {
    const Expr f = first_filter() + column_in(tile_);
    const Nest nest(
        view_.out(),
        {{{vec, tile_.vectors}, {tile_index, block_tiles()}, {panel, grid_.columns.most}, grid_.loop},
         {panel < grid_.columns.count, tile_index < tiles_here(),
          below(first_lane(f), kernel_[filters], tile_.columns())}});
    const Array products = multiply(nest, transform_inputs(nest), transform_filters());

    const Var x("x");
    const Var y("y");
    const Array half =
        nest.local("half_output",
                   {{lane, tile_.lanes, Run::vectorized},
                    {x, across_.outputs(), Run::unrolled},
                    {point_y, down_.points(), Run::unrolled}},
                   mux(x, across_.to_outputs(collect(across_.points(), [&](int i) {
                     return products({column_in(tile_), point_y * across_.points() + i, tile_index});
                   }))));
    const Expr value =
        mux(y, down_.to_outputs(collect(down_.points(), [&](int j) { return half({lane, x, j}); })));
    const Expr out_x = tile_x() + x;
    const Expr out_y = tile_y() + y;
    nest.store({{{lane, tile_.lanes, Run::vectorized},
                 {y, down_.outputs(), Run::unrolled},
                 {x, across_.outputs(), Run::unrolled}},
                {below(out_x, kernel_[out_w], across_.outputs()), below(out_y, kernel_[out_h], down_.outputs()),
                 below(f, kernel_[filters], tile_.lanes)}},
               {view_.out_offset(f, out_x, out_y, tile_item())}, value + layer_.bias({f}));
    view_.finish();
  }

 private:
  [[nodiscard]] int block_tiles() const { return block_strips_ * tile_.rows; }
  [[nodiscard]] Expr first_tile() const { return grid_.rows.first * tile_.rows; }
  [[nodiscard]] Expr tiles_here() const { return min(grid_.rows.count * tile_.rows, tiles_ - first_tile()); }
  [[nodiscard]] Expr first_filter() const { return (grid_.columns.first + panel) * tile_.columns(); }
  [[nodiscard]] Expr tile_x() const { return (first_tile() + tile_index) % tiles_w_ * across_.outputs(); }
  [[nodiscard]] Expr tile_y() const {
    return (first_tile() + tile_index) / tiles_w_ % tiles_h_ * down_.outputs();
  }
  [[nodiscard]] Expr tile_item() const {
    return known(kernel_[batch]) == 1 ? Expr(0) : (first_tile() + tile_index) / (tiles_w_ * tiles_h_);
  }

  // (filter in its panel, channel, point, panel), in the order that multiply() reads them.
  Array transform_filters() {
    const Var channel("channel");
    const auto packed = kernel_.packed_weights({{tile_.columns()}, {kernel_[c]}, {points_}, {panels_}});
    const Nest nest(packed.written, {{{vec, tile_.vectors}, {channel, kernel_[c]}, {panel, panels_}}});
    const Expr f = min(panel * tile_.columns() + column_in(tile_), kernel_[filters] - 1);
    const Array filter = nest.local("filter", {{lane, tile_.lanes}, {point_x, taps}, {point_y, taps}},
                                    layer_.weights({point_x, point_y, channel, f}));
    const Expr value = down_.of_taps(point_y, collect(taps, [&](int j) {
                                       return across_.of_taps(
                                           point_x, collect(taps, [&](int i) { return filter({lane, i, j}); }));
                                     }));
    nest.store({{{lane, tile_.lanes, Run::vectorized}, {point_x, across_.points()}, {point_y, down_.points()}}},
               {column_in(tile_), channel, point_y * across_.points() + point_x, panel},
               Halide::cast<float>(value));
    return packed.read;
  }

  // (channel, tile, point)
  Array transform_inputs(const Nest& outer) {
    const int lanes = kernel_.lanes();
    const Var group("channel_group");
    Array values =
        kernel_.task_scratch("transformed", {odd_lines(kernel_[c]), block_tiles() | 1, points_}, outer, task);
    const Nest nest(values, {{{group, ceil_div(kernel_[c], lanes)}, {tile_index, block_tiles()}},
                             {tile_index < tiles_here()}});
    const Expr channel = group * lanes + lane;
    const auto pixel = [&](int i) {
      const Expr x = tile_x() - kernel_[pad_left] + i;
      const Expr y = tile_y() - kernel_[pad_top] + point_y;
      const Expr is_inside = x >= 0 && x < kernel_[w] && y >= 0 && y < kernel_[h];
      return load_or_zero(is_inside && below(channel, kernel_[c], lanes),
                          view_.element(x * kernel_[c] + channel, y, tile_item()));
    };
    const Loop vector{lane, lanes, Run::vectorized};
    const Loop columns{point_x, across_.points(), Run::unrolled};
    const Loop rows{point_y, down_.points(), Run::unrolled};
    const Array half = nest.local("half_input", {vector, columns, rows},
                                  mux(point_x, across_.of_inputs(collect(across_.points(), pixel))));
    nest.store({{vector, rows, columns}}, {channel, tile_index, point_y * across_.points() + point_x},
               mux(point_y,
                   down_.of_inputs(collect(down_.points(), [&](int j) { return half({lane, point_x, j}); }))));
    return values;
  }

  // (filter in its panel, point, tile). Short blocks of channels also keep the rounding error from growing.
  Array multiply(const Nest& outer, const Array& inputs, const Array& weights) {
    const int unroll = knob_number(schedule_, "unroll");
    const DepthBlocks depth(kernel_, kernel_[c], knob_number(schedule_, "kc"), unroll);
    Array products =
        kernel_.task_scratch("products", {tile_.columns(), points_ | 1, block_tiles()}, outer, panel);
    const Nest nest(products, {{{strip, block_strips_}, {DepthBlocks::block, depth.count}, {point, points_}},
                               {strip < grid_.rows.count}});
    const Expr channel = depth.first() + DepthBlocks::index(unroll);
    const Expr tile = strip * tile_.rows + row;
    store_tile(nest, {.shape = tile_,
                      .rows = {first_tile() + strip * tile_.rows, tiles_},
                      .columns = {first_filter(), round_up(kernel_[filters], tile_.lanes)},
                      .depth = depth.loops(unroll),
                      .term = inputs({channel, tile, point}) *
                              weights({column_in(tile_), channel, point, grid_.columns.first + panel}),
                      .at = {column_in(tile_), point, tile},
                      .adds = DepthBlocks::block > 0,
                      .prefetches = upcoming(weights, depth, channel)});
    return products;
  }

  // The multiplications leave memory idle, so they fetch the next weights, and the next task's pixels and
  // outputs.
  [[nodiscard]] std::vector<Prefetch> upcoming(const Array& weights, const DepthBlocks& depth,
                                               const Expr& channel) const {
    const std::string& prefetch = knob_text(schedule_, "prefetch");

    std::vector<Prefetch> elements;
    if (is_prefetched(prefetch, "weights")) {
      const int fewest = std::min(block_strips_, known(ceil_div(tiles_, tile_.rows)).value_or(block_strips_));
      elements = panel_prefetches(
          tile_, strip, grid_.rows.count, fewest, channel, [&](const Expr& column, const Expr& k) {
            return weights({column, k + depth.size, point, grid_.columns.first + panel});
          });
    }
    if (!is_prefetched(prefetch, "pixels")) return elements;
    // A strip's tiles lie side by side, so each of their rows is one run of memory. Each point takes a part of
    // one.
    const Expr next = first_tile() + tiles_here() + strip * tile_.rows;
    const Expr x = next % tiles_w_ * across_.outputs();
    const Expr y = next / tiles_w_ % tiles_h_ * down_.outputs() + point / across_.points();
    const Expr item = next / (tiles_w_ * tiles_h_);
    const Expr steps = across_.points() * grid_.columns.most * kernel_[c];
    const Expr step = (panel * across_.points() + point % across_.points()) * kernel_[c] + channel;
    const auto pace = [&](int pixel_size) {
      return kernel_.once(ceil_div(tile_.rows * across_.outputs() * kernel_[pixel_size], steps));
    };
    // About once a cache line.
    const auto is_due = [&](int pixel_size) {
      return channel %
                 static_cast<int>(std::bit_floor(std::max(1U, 16U / known(pace(pixel_size)).value_or(2)))) ==
             0;
    };
    elements.push_back(
        {view_.element((x - kernel_[pad_left]) * kernel_[c] + step * pace(c), y - kernel_[pad_top], item),
         is_due(c)});
    if (kernel_.fixed(layout) == nhwc) {
      elements.push_back(
          {layer_.out_address({view_.out_offset(step * pace(filters), x, y, item)}), is_due(filters)});
    }
    return elements;
  }

  KernelBuilder& kernel_;
  const Schedule& schedule_;
  Layer layer_;
  ChannelsLast view_;
  TileShape tile_;
  WinogradTransform down_;
  WinogradTransform across_;
  int points_;
  Expr tiles_w_;
  Expr tiles_h_;
  Expr tiles_;
  Expr panels_;
  int block_strips_;
  TaskGrid grid_;
};

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  if (kernel.fixed(size_h) != taps || kernel.fixed(size_w) != taps ||
      kernel.fixed(stride_h) * kernel.fixed(stride_w) != 1) {
    reject("winograd needs size=3 and stride=1");
  }
  WinogradGenerator(kernel, schedule).generate();
}

}  // namespace

extern const Algorithm winograd{.name = "winograd",
                                .accuracy = Accuracy::standard,
                                .knobs = knobs,
                                .estimate = estimate,
                                .generate = generate};

}  // namespace tilesmith::conv
