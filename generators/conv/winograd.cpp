// Winograd's minimal filtering. A tile of outputs costs one product for each point of its transform: under a
// 3x3 filter, 36 for 4x4 outputs in place of 144. It wins wherever the channels repay the transforms.
//
//   task    a block of tiles: transform their inputs
//   panel   one register tile's filters: multiply at each point, then transform back while both are in cache
//
// Each transform goes down a tile's columns into the first-level cache, and then across its rows.
#include "generators/common/destination.h"
#include "generators/conv/window.h"
#include "generators/conv/winograd_tiles.h"

namespace tilesmith::conv {
namespace {

const Var point_x("point_x");
const Var point_y("point_y");
const Var slab("slab");
const Var tile_row("tile_row");

std::vector<Expr> collect(int count, const std::function<Expr(int)>& element) {
  std::vector<Expr> elements;
  elements.reserve(count);
  for (int i = 0; i < count; ++i) elements.push_back(element(i));
  return elements;
}

Expr pick(const Expr& index, const std::vector<Expr>& values) {
  return values.size() == 1 ? values[0] : mux(index, values);
}

class WinogradGenerator {
 public:
  WinogradGenerator(KernelBuilder& kernel, const Schedule& schedule)
      : kernel_(kernel),
        schedule_(schedule),
        layer_(kernel),
        tile_(tile_shape(schedule)),
        tiles_(kernel, layer_, schedule),
        down_(tiles_.down.transform),
        across_(tiles_.across.transform),
        unroll_(knob_number(schedule, "unroll")),
        depth_(kernel, tiles_.depth, knob_number(schedule, "kc"), unroll_),
        first_filter_((tiles_.grid.columns.first + panel) * tile_.columns()) {}

  void generate() {
    const Result result = layer_.result();
    const bool is_staged = needs_staging(result, false);
    const Expr first_x = tiles_.in_line.first * across_.outputs();
    const Expr first_y = tiles_.down.output_of(tiles_.place.y, 0);
    const ResultBlock block{
        .rows = {first_y * kernel_[out_w] + first_x,
                 min(tiles_.in_line.count * across_.outputs(), kernel_[out_w] - first_x),
                 tiles_.in_line.most * across_.outputs()},
        .columns = {first_filter_, min(tile_.columns(), kernel_[group_filters] - first_filter_),
                    tile_.columns()},
        .item = tiles_.place.item,
        .lines = {0, ceil_div(kernel_[out_h] - first_y, tiles_.down.dilation), down_.outputs()},
        .line_step = kernel_[out_w] * tiles_.down.dilation};
    const Destination destination(
        kernel_, result, is_staged, tile_.lanes, block,
        Loops{{{tile_row, down_.outputs()}}, {tile_row < block.lines.count}} + tiles_.tile_loop(),
        tiles_.line_loop() +
            Loops{{{panel, tiles_.grid.columns.most}, tiles_.grid.loop}, {panel < tiles_.grid.columns.count}});
    const Nest& nest = destination.nest();
    const Array half = transform_products_down(nest, multiply(nest, transform_inputs(nest)));

    const Var tile_column("tile_column");
    const Expr x = tiles_.across.output_of(tiles_.place.x, tile_column);
    Loops row{{{lane, tile_.lanes, Run::vectorized},
               {tile_column, across_.outputs(), Run::unrolled},
               {vec, tile_.vectors}}};
    if (!is_staged) {
      const Expr filter = first_filter_ + column_in(tile_);
      row.conditions = {below(first_lane(filter), kernel_[group_filters], tile_.columns()),
                        below(x, kernel_[out_w], across_.outputs() * tiles_.across.dilation),
                        below(filter, kernel_[group_filters], tile_.lanes)};
    }
    Expr sum = pick(tile_column, across_.to_outputs(collect(across_.points(), [&](int i) {
      return half({column_in(tile_), i, tile_row});
    })));
    if (knob_text(schedule_, "fetch") == "near")
      sum = prefetching(sum, {{first_lane(nest.target()(destination.at(
                                 {x - first_x + 2 * across_.outputs(), column_in(tile_), tile_row})))}});
    destination.store(row, {x - first_x, column_in(tile_), tile_row}, sum);
  }

 private:
  [[nodiscard]] Expr global_panel() const { return tiles_.grid.columns.first + panel; }

  // In the order that multiply() reads them: (filter in its panel, channel, point_x, point_y, panel, group), or
  // for half weights (filter in its panel, tap, channel, point_y, panel, group).
  Array transform_filters() {
    const Var channel("channel");
    const Var group("group");
    const bool is_half = expands_weights(schedule_);
    const WinogradAxis& down = tiles_.down;
    const WinogradAxis& across = tiles_.across;
    const int width = is_half ? across.taps : across_.points();
    const Expr panels = ceil_div(kernel_[group_filters], tile_.columns());
    Shape shape{{tile_.columns()}, {tiles_.depth}, {width}, {down_.points()}, {panels}, {kernel_[groups]}};
    std::vector<Expr> at{column_in(tile_), channel, point_x, point_y, panel, group};
    if (is_half) {
      std::swap(shape[1], shape[2]);
      std::swap(at[1], at[2]);
    }
    const auto packed = kernel_.packed_weights(shape);
    const Nest nest(
        packed.written,
        {{{vec, tile_.vectors}, {channel, tiles_.depth}, {panel, panels}, {group, kernel_[groups]}}});

    const Expr filter = group * kernel_[group_filters] +
                        min(panel * tile_.columns() + column_in(tile_), kernel_[group_filters] - 1);
    const Expr phase = channel / kernel_[group_c];
    const Expr x = point_x * across.stride + phase % across.phases;
    const Expr y = point_y * down.stride + phase / across.phases;
    const Expr weight =
        layer_.weights({min(x, across.size - 1), min(y, down.size - 1), channel % kernel_[group_c], filter});
    const Array taps = nest.local("taps", {{lane, tile_.lanes}, {point_x, across.taps}, {point_y, down.taps}},
                                  Halide::cast<double>(select(x < across.size && y < down.size, weight, 0.0F)));
    const Loop vector{lane, tile_.lanes, Run::vectorized};
    const Array rows =
        is_half
            ? taps
            : nest.local("filter_rows", {vector, {point_x, width, Run::unrolled}, {point_y, down.taps}},
                         across_.of_taps(
                             point_x, collect(across.taps, [&](int i) { return taps({lane, i, point_y}); })));
    nest.store({{vector, {point_y, down_.points(), Run::unrolled}, {point_x, width}}}, at,
               Halide::cast<float>(down_.of_taps(
                   point_y, collect(down.taps, [&](int j) { return rows({lane, point_x, j}); }))));
    return packed.read;
  }

  // (channel, point_x, point_y) of one tile. The last vector of each phase down spills into the next phase.
  Array transform_inputs_down(const Nest& outer, const Share& channels) {
    const int lanes = kernel_.lanes();
    const WinogradAxis& down = tiles_.down;
    const WinogradAxis& across = tiles_.across;
    const Var phase("phase");
    const Var chunk("chunk");
    const Expr run = across.phases * channels.most;
    const Expr chunks = kernel_.once(ceil_div(run, lanes));
    Loops loops{{{lane, lanes, Run::vectorized}, {point_y, down_.points(), Run::unrolled}, {chunk, chunks}}};
    const Expr x = across.input_of(tiles_.place.x, point_x);

    std::function<Expr(int)> pixel;
    // In NHWC, the phases across are one run of the image, unless other groups' channels lie between them.
    if (layer_.is_nhwc() && (across.phases == 1 || known(kernel_[groups]) == 1)) {
      const Expr first = x * kernel_[c] + tiles_.grid.item * kernel_[group_c];
      const auto vector = [=, this](const Expr& offset, int width, int j) {
        return layer_.row_vector(first + offset, width, down.input_of(tiles_.place.y, j) + phase,
                                 tiles_.place.item);
      };
      const Expr last = (chunks - 1) * lanes;
      const Expr is_inside =
          branch("is_inside",
                 vector(0, lanes, 0).is_inside && vector(last, lanes, down_.points() - 1).is_inside, loops);
      pixel = [=](int j) {
        return select(is_inside, vector(chunk * lanes, lanes, j).inside,
                      vector(chunk * lanes, lanes, j).padded);
      };
    } else {
      const Expr left = across.input_of(tiles_.in_line.first, 0);
      const auto width = [&](const Expr& count) {
        return (count * across_.outputs() + (across.taps - 1) * across.dilation) * across.stride;
      };
      const int rows = down_.points() * down.phases;
      const auto y_of = [&](const Expr& index) {
        return down.input_of(tiles_.place.y, index / down.phases) + index % down.phases;
      };
      const Array window = copy_window(kernel_, layer_,
                                       {tiles_.place.item,
                                        channels,
                                        {left, width(tiles_.in_line.count), width(tiles_.in_line.most)},
                                        {0, rows, rows},
                                        y_of},
                                       outer, slab);
      pixel = [=, this](int j) {
        return window({(x - left) * channels.most + chunk * lanes + lane, j * down.phases + phase});
      };
    }
    Array half = kernel_.task_scratch(
        "half_inputs", {odd_lines((down.phases - 1) * run + chunks * lanes), across_.points(), down_.points()},
        outer, line_tile);
    Nest(half, {{{point_x, across_.points()}, {phase, down.phases}}})
        .store(loops, {phase * run + chunk * lanes + lane, point_x, point_y},
               pick(point_y, down_.of_inputs(collect(down_.points(), pixel))));
    return half;
  }

  // (channel, tile, point_x, point_y)
  Array transform_inputs(const Nest& outer) {
    const int lanes = kernel_.lanes();
    Array values = kernel_.task_scratch(
        "transformed", {odd_lines(tiles_.depth), tiles_.block.most | 1, across_.points(), down_.points()},
        outer, task);
    // An NCHW window is transposed a few channels at a time, so that it stays in the first-level cache.
    const Expr all = kernel_[group_c];
    const int phases = tiles_.down.phases * tiles_.across.phases;
    const Expr slab_size =
        !layer_.is_nhwc() && phases == 1 && known(all).value_or(INT32_MAX) > cache_line ? cache_line : all;
    const Expr slabs = kernel_.once(slab_size.same_as(all) ? 1 : ceil_div(all, slab_size));
    const Share channels = known(slabs) == 1
                               ? Share{0, all, all}
                               : Share{slab * slab_size, min(slab_size, all - slab * slab_size), slab_size};
    const Nest nest(values, tiles_.tile_loop() + Loops{{{slab, slabs}}} + tiles_.line_loop());
    const Array half = transform_inputs_down(nest, channels);
    const Var chunk("chunk");
    const Expr channel = chunk * lanes + lane;
    nest.store({{{lane, lanes, Run::vectorized},
                 {point_x, across_.points(), Run::unrolled},
                 {chunk, kernel_.once(ceil_div(phases * channels.most, lanes))},
                 {point_y, down_.points()}}},
               {channels.first + channel, tiles_.index, point_x, point_y},
               pick(point_x, across_.of_inputs(collect(across_.points(),
                                                       [&](int i) { return half({channel, i, point_y}); }))));
    return values;
  }

  // (filter in its panel, channel in its block, point_x)
  Array expand_weights(const Nest& outer, const Array& weights) {
    const Var term("term");
    const Var expanded_x("expanded_x");
    Array expanded = kernel_.task_scratch("expanded", {tile_.columns(), depth_.capacity | 1, across_.points()},
                                          outer, DepthBlocks::block);
    const auto tap = [&](int i) {
      return weights({column_in(tile_), i, depth_.first() + term, point_y, global_panel(), tiles_.grid.item});
    };
    Nest(expanded, {{{vec, tile_.vectors}, {term, depth_.size}}, {term < depth_.here()}})
        .store({{{lane, tile_.lanes, Run::vectorized}, {expanded_x, across_.points(), Run::unrolled}}},
               {column_in(tile_), term, expanded_x},
               across_.of_taps(expanded_x, collect(tiles_.across.taps, tap)));
    return expanded;
  }

  // A phase with a tap fewer is zero at infinity. Its blocks of channels are skipped there.
  [[nodiscard]] Expr has_weights() const {
    if (known(kernel_[group_c] % depth_.size) != 0) return Halide::Internal::const_true();
    const Expr phase = depth_.first() / kernel_[group_c];
    const auto is_live = [](const WinogradAxis& axis, const Expr& point, const Expr& own) {
      const int full_phases = axis.size - (axis.taps - 1) * axis.stride;
      return full_phases == axis.phases ? Halide::Internal::const_true()
                                        : point < axis.transform.points() - 1 || own < full_phases;
    };
    return is_live(tiles_.down, point_y, phase / tiles_.across.phases) &&
           is_live(tiles_.across, point_x, phase % tiles_.across.phases);
  }

  // (filter in its panel, point, tile). Short blocks of channels keep the rounding error from growing.
  Array multiply(const Nest& outer, const Array& inputs) {
    const Array weights = transform_filters();
    const bool is_half = expands_weights(schedule_);
    Array products =
        kernel_.task_scratch("products", {tile_.columns(), tiles_.points | 1, tiles_.block.most}, outer, panel);
    const Expr strips = ceil_div(tiles_.block.count, tile_.rows);
    Loops loops{{{strip, tiles_.block.most / tile_.rows},
                 {DepthBlocks::block, depth_.count},
                 {point_x, across_.points()},
                 {point_y, down_.points()}},
                {has_weights(), strip < strips}};
    if (is_half) std::swap(loops.loops[1], loops.loops[2]);
    const Nest nest(products, loops);

    const Expr k = DepthBlocks::index(unroll_);
    const Expr weight = is_half ? expand_weights(nest, weights)({column_in(tile_), k, point_x})
                                : weights({column_in(tile_), depth_.first() + k, point_x, point_y,
                                           global_panel(), tiles_.grid.item});
    const Expr tile = strip * tile_.rows + row;
    store_tile(
        nest,
        {.shape = tile_,
         .rows = {tiles_.block.first + strip * tile_.rows, tiles_.all},
         .columns = {first_filter_, round_up(kernel_[group_filters], tile_.lanes)},
         .depth = depth_.loops(unroll_),
         .term = inputs({depth_.first() + k, tile, point_x, point_y}) * weight,
         .at = {column_in(tile_), point_y * across_.points() + point_x, tile},
         .adds = known(depth_.count) == 1 ? Halide::Internal::const_false() : DepthBlocks::block > 0,
         .prefetches = streams_weights(schedule_) ? next_weights(weights, strips) : std::vector<Prefetch>(),
         .prefetches_at_start = next_pixels()});
    return products;
  }

  // The register tiles that read a block of weights share the prefetch of a later one.
  [[nodiscard]] std::vector<Prefetch> next_weights(const Array& weights, const Expr& strips) const {
    constexpr int least_lead = 2048;  // Floats, enough for the latency of memory.
    const bool is_half = expands_weights(schedule_);
    const int floats_per_term = tile_.columns() * (is_half ? tiles_.across.taps : 1);
    const int turns = is_half ? across_.points() : 1;
    const int fewest = turns * std::max(1, known(tiles_.block.most / tile_.rows).value_or(2));
    const Expr block = depth_.size * floats_per_term;
    const Expr start = depth_.first() * floats_per_term + max(block, least_lead) +
                       ((is_half ? point_x * strips : 0) + strip) * (block / (turns * strips));
    return paced_prefetches((floats_per_term + fewest - 1) / fewest, unroll_, [&](const Expr& offset) {
      return weights(
          {start + offset, 0, is_half ? Expr(0) : point_x, point_y, global_panel(), tiles_.grid.item});
    });
  }

  // The multiplications leave memory idle, so they fetch this panel's outputs and the next task's pixels. Each
  // point takes one row of one of its strip's tiles.
  [[nodiscard]] std::vector<Prefetch> next_pixels() const {
    const std::string& wanted = knob_text(schedule_, "fetch");
    if (wanted == "none" || wanted == "near") return {};
    std::vector<Prefetch> elements;
    // A row of `channels` by `pixels` is shared out among `turns`. In NCHW, adjacent tiles share their cache
    // lines.
    const auto add = [&](const Expr& tile, int channels, int pixels, const Expr& turn, int turns,
                         const std::function<Expr(const Expr& channel, const Expr& offset)>& element) {
      const int each = std::min(12, (channels * pixels + turns * cache_line - 1) / (turns * cache_line));
      const Expr first_channel = (tile * turns + turn) % ((channels + each - 1) / each) * each;
      for (int i = 0; i < each; ++i)
        elements.push_back(
            {layer_.is_nhwc() ? element(0, (turn * each + i) * cache_line) : element(first_channel + i, 0)});
    };
    const Expr blocks = depth_.count;
    for (int first = 0; first < tile_.rows; first += across_.points()) {
      const Expr tile = tiles_.block.first + strip * tile_.rows + min(first + point_x, tile_.rows - 1);
      const auto [x, y, item] = tiles_.place_of(tile);
      const Expr pixel = tiles_.down.output_of(y, min(point_y, down_.outputs() - 1)) * kernel_[out_w] +
                         tiles_.across.output_of(x, 0);
      const int width = (tile_.columns() + cache_line - 1) / cache_line * cache_line;
      add(tile, layer_.is_nhwc() ? width : tile_.columns(), across_.outputs(), DepthBlocks::block,
          known(blocks).value_or(1), [&](const Expr& filter, const Expr& offset) {
            return layer_.out_address(
                {layer_.out_offset(first_filter_ + filter + offset % width,
                                   pixel + offset / width * tiles_.across.dilation, item)});
          });
      if (wanted != "both") continue;
      const auto next = tiles_.place_of(tile + tiles_.block.count);
      for (int phase = 0; phase < tiles_.down.phases; ++phase) {
        const Expr corner = (tiles_.down.input_of(next.y, point_y) + phase) * kernel_[w] +
                            tiles_.across.input_of(next.x, tiles_.across.taps - 1);
        add(tile, kernel_.fixed(group_c), across_.outputs() * tiles_.across.stride,
            panel * blocks + DepthBlocks::block,
            known(ceil_div(kernel_[group_filters], tile_.columns()) * blocks).value(),
            [&](const Expr& channel, const Expr& offset) {
              return layer_.image({layer_.image_offset(channel, corner, next.item) + offset});
            });
      }
    }
    return elements;
  }

  // (filter in its panel, point_x, row) of one tile.
  Array transform_products_down(const Nest& outer, const Array& products) {
    const Var output_y("output_y");
    Array half = kernel_.task_scratch("half_outputs", {tile_.columns(), across_.points(), down_.outputs()},
                                      outer, line_tile);
    Nest(half, {{{vec, tile_.vectors}, {point_x, across_.points()}}})
        .store({{{lane, tile_.lanes, Run::vectorized}, {output_y, down_.outputs(), Run::unrolled}}},
               {column_in(tile_), point_x, output_y},
               pick(output_y, down_.to_outputs(collect(down_.points(), [&](int j) {
                 return products({column_in(tile_), j * across_.points() + point_x, tiles_.index});
               }))));
    return half;
  }

  KernelBuilder& kernel_;
  const Schedule& schedule_;
  Layer layer_;
  TileShape tile_;
  WinogradTiles tiles_;
  const WinogradTransform& down_;
  const WinogradTransform& across_;
  int unroll_;
  DepthBlocks depth_;
  Expr first_filter_;
};

}  // namespace

extern const Algorithm winograd{
    .name = "winograd",
    .version = 2,
    .accuracy = Accuracy::standard,
    .knobs = winograd_knobs,
    .estimate = winograd_cycles,
    .generate = [](KernelBuilder& kernel,
                   const Schedule& schedule) { WinogradGenerator(kernel, schedule).generate(); },
    .weight_growth = winograd_weight_growth,
    .likely_error = winograd_error};

}  // namespace tilesmith::conv
