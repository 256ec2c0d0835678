// Winograd's minimal filtering. A tile of outputs costs one product for each point of its transform: under a
// 3x3 filter, 36 for 4x4 outputs in place of 144. It wins wherever the channels repay the transforms.
//
//   task    a block of tiles: transform their inputs
//   span    nc filters: multiply at each point, then transform back while the products are in cache
//
// Each transform goes down a tile's columns into the first-level cache, and then across its rows. A guard
// watches the input transform for tiles that it would spoil, and those take ordinary sums.
#include "generators/matmul/tile_store.h"
#include "generators/ops/algorithm.h"
#include "generators/ops/conv/magnitudes.h"
#include "generators/ops/conv/winograd_fallback.h"
#include "generators/ops/conv/winograd_inputs.h"
#include "generators/ops/conv/winograd_weights.h"

namespace tilesmith::conv {
namespace {

const Var span("span");
const Var tile_row("tile_row");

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
        span_panels_(panels_in_span(schedule)),
        panels_{tiles_.grid.columns.first + span * span_panels_,
                sealed(min(span_panels_, tiles_.grid.columns.count - span * span_panels_)), span_panels_},
        filters_(elements_of(panels_, tile_.nr(), kernel[group_filters])) {
    require_whole_steps(tiles_.depth, unroll_);
    if (paired_rows(schedule) > 0) divisors_ = image_magnitudes(kernel, layer_);
  }

  // outputs = A' [(G filter G') * (B' pixels B)] A, where the middle product is summed over the channels.
  void generate() {
    const Destination destination = make_destination();
    const Array products = products_of(destination.nest());
    const Array half = transform_products_down(destination.nest(), products);
    store_transformed_across(destination, half, products);
  }

 private:
  [[nodiscard]] Expr first_x() const { return tiles_.in_line.first * across_.outputs(); }

  // A block is a span of the filters, for the task's tiles in one line of the image.
  [[nodiscard]] Destination make_destination() const {
    const Result result = layer_.result();
    const Expr first_y = tiles_.down.output_of(tiles_.place.y, 0);
    const ResultBlock block{
        .rows = {first_y * kernel_[out_w] + first_x(),
                 sealed(min(tiles_.in_line.count * across_.outputs(), kernel_[out_w] - first_x())),
                 tiles_.in_line.most * across_.outputs()},
        .columns = filters_,
        .item = tiles_.place.item,
        .lines = {0, ceil_div(kernel_[out_h] - first_y, tiles_.down.dilation), down_.outputs()},
        .line_step = kernel_[out_w] * tiles_.down.dilation};
    const Loops rows{{{tile_row, down_.outputs()}}, {tile_row < block.lines.count}};
    const Loops spans{
        {{span, kernel_.once(ceil_div(tiles_.grid.columns.most, span_panels_))}, tiles_.grid.loop},
        {panels_.count > 0}};
    return {kernel_,
            result,
            needs_staging(result, false),
            tile_.lanes,
            block,
            rows + tiles_.tile_loop(),
            tiles_.line_loop() + spans};
  }

  void store_transformed_across(const Destination& destination, const Array& half,
                                const Array& products) const {
    const Var tile_column("tile_column");
    const Expr x = tiles_.across.output_of(tiles_.place.x, tile_column);
    Loops row = Loops{{{lane, tile_.lanes, Run::vectorized}, {tile_column, across_.outputs(), Run::unrolled}}} +
                filter_vectors();
    if (!destination.is_staged()) {
      row.conditions.insert(row.conditions.end(),
                            {below(x, kernel_[out_w], across_.outputs() * tiles_.across.dilation),
                             below(filters_.first + column_in(tile_), kernel_[group_filters], tile_.lanes)});
    }
    Expr sum = across_.to_outputs(tile_column, [&](int i) { return half({column_in(tile_), i, tile_row}); });
    if (uneven_)
      sum = select(branch("is_even", !uneven_->has(tiles_.index), row), sum,
                   products({column_in(tile_), tile_row * across_.outputs() + tile_column, tiles_.index}));
    if (knob_text(schedule_, "fetch") == "near")
      sum = prefetching(sum, {{first_lane(destination.nest().target()(destination.at(
                                 {x - first_x() + 2 * across_.outputs(), column_in(tile_), tile_row})))}});
    destination.store(row, {x - first_x(), column_in(tile_), tile_row}, sum);
  }

  [[nodiscard]] Expr first_filter() const { return filters_.first + panel * tile_.nr(); }
  [[nodiscard]] Loops filter_vectors() const {
    const bool is_whole = span_panels_ == 1 && known(kernel_[group_filters] % tile_.nr()) == 0;
    return {{{vec, span_panels_ * tile_.vectors}},
            {is_whole ? truth(true) : vec * tile_.lanes < filters_.count}};
  }

  // A phase with a tap fewer is zero at infinity. Its blocks of channels are skipped there.
  [[nodiscard]] Expr has_weights() const {
    if (divisors_ || known(kernel_[group_c] % depth_.size) != 0) return truth(true);
    const Expr phase = depth_.first() / kernel_[group_c];
    const auto is_live = [](const WinogradAxis& axis, const Expr& point, const Expr& own) {
      const int full_phases = axis.size - (axis.taps - 1) * axis.stride;
      return full_phases == axis.phases ? truth(true)
                                        : point < axis.transform.points() - 1 || own < full_phases;
    };
    return is_live(tiles_.down, point_y, phase / tiles_.across.phases) &&
           is_live(tiles_.across, point_x, phase % tiles_.across.phases);
  }

  // (filter in its span, point, tile). An uneven tile has its outputs there instead.
  Array products_of(const Nest& outer) {
    const WinogradWeights weights(kernel_, layer_, schedule_, tiles_);
    std::optional<WinogradGuard> guard;
    if (is_guarded(schedule_)) guard.emplace(kernel_, layer_, tiles_, outer);
    const Array inputs = transform_inputs(kernel_, layer_, tiles_, outer, divisors_, guard);
    if (guard) uneven_ = guard->find_uneven(outer, inputs);
    Array products =
        kernel_.task_scratch("products", {filters_.most, tiles_.points | 1, tiles_.block.most}, outer, span);
    multiply(outer, inputs, weights, products);
    if (uneven_) sum_uneven_tiles(kernel_, layer_, tiles_, tile_, filters_, *uneven_, products);
    return products;
  }

  // Short blocks of channels keep the rounding error from growing.
  void multiply(const Nest& outer, const Array& inputs, const WinogradWeights& weights, const Array& products) {
    const bool is_half = expands_weights(schedule_);
    const Expr strips = sealed(ceil_div(tiles_.block.count, tile_.mr));
    const Loop blocks{DepthBlocks::block, depth_.count};
    const Loop tiles{strip, tiles_.block.most / tile_.mr};
    const Loop panels{panel, span_panels_};
    const Loop columns{point_x, across_.points()};
    const Loop rows{point_y, down_.points()};
    // A block of half weights is expanded once for a whole row of points.
    const Loops loops{is_half ? std::vector{tiles, columns, blocks, panels, rows}
                              : std::vector{blocks, tiles, panels, columns, rows},
                      {panel < panels_.count, has_weights(), strip < strips}};
    const Nest nest =
        uneven_ ? Nest(products, {}).gated(uneven_->count < tiles_.block.count, loops) : Nest(products, loops);

    const std::vector<Prefetch> prefetches = next_weights(weights, strips, known(tiles.extent).value_or(2));
    const Expr tile = strip * tile_.mr + row;
    const auto input = [&](const Expr& k) { return inputs({depth_.first() + k, tile, point_x, point_y}); };
    PairedOperand filters = weights.operand(nest, depth_, panels_.first + panel);
    const Expr k = DepthBlocks::index(unroll_);
    MicroKernel sum{.shape = tile_,
                    .rows = {tiles_.block.first + strip * tile_.mr, tiles_.all},
                    .columns = {first_filter(), round_up(kernel_[group_filters], tile_.lanes)},
                    .depth = depth_.loops(unroll_),
                    .term = input(k) * filters.term(k),
                    .at = {panel * tile_.nr() + column_in(tile_), point_y * across_.points() + point_x, tile},
                    .adds = known(depth_.count) == 1 ? truth(false) : DepthBlocks::block > 0,
                    .prefetches = prefetches,
                    .prefetches_at_start = next_pixels()};
    if (divisors_) {
      const Array corrections = input_corrections(kernel_, tiles_, outer, inputs, *divisors_);
      const Expr is_first = DepthBlocks::block == 0;
      filters.excess = only_if(is_first, filters.excess);
      pair_up(kernel_, schedule_, sum,
              {input, corrections({tile, point_x, point_y, 0}),
               only_if(is_first, corrections({tile, point_x, point_y, 1}))},
              filters);
    }
    store_tile(nest, sum);
  }

  [[nodiscard]] std::vector<Prefetch> next_weights(const WinogradWeights& weights, const Expr& strips,
                                                   int usual_strips) const {
    if (!prefetches_weights(schedule_)) return {};
    const bool is_half = expands_weights(schedule_);
    const int per_chunk = is_half ? across_.points() : 1;
    // Stepping past the last point reaches the next panel's first.
    const Expr is_last = panel + 1 >= panels_.count;
    const Expr ends_span =
        is_last && point_y == down_.points() - 1 && (is_half ? is_last : point_x == across_.points() - 1);
    const Expr step = select(is_last, 1, 0);
    return weights.prefetches({point_x + step, is_half ? point_y + step : Expr(point_y),
                               panels_.first + select(ends_span, panel, is_last, 0, panel + 1)},
                              depth_, is_half ? point_x * strips + strip : Expr(strip), per_chunk * strips,
                              per_chunk * usual_strips);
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
    for (int first = 0; first < tile_.mr; first += across_.points()) {
      const Expr tile = tiles_.block.first + strip * tile_.mr + min(first + point_x, tile_.mr - 1);
      const auto [x, y, item] = tiles_.place_of(tile);
      const Expr pixel = tiles_.down.output_of(y, min(point_y, down_.outputs() - 1)) * kernel_[out_w] +
                         tiles_.across.output_of(x, 0);
      const int width = (tile_.nr() + cache_line - 1) / cache_line * cache_line;
      add(tile, layer_.is_nhwc() ? width : tile_.nr(), across_.outputs(), DepthBlocks::block,
          known(blocks).value_or(1), [&](const Expr& filter, const Expr& offset) {
            return layer_.out_address(
                {layer_.out_offset(first_filter() + filter + offset % width,
                                   pixel + offset / width * tiles_.across.dilation, item)});
          });
      if (wanted != "both") continue;
      const auto next = tiles_.place_of(tile + tiles_.block.count);
      for (int phase = 0; phase < tiles_.down.phases; ++phase) {
        const Expr corner = (tiles_.down.input_of(next.y, point_y) + phase) * kernel_[w] +
                            tiles_.across.input_of(next.x, tiles_.across.taps - 1);
        add(tile, kernel_.fixed(group_c), across_.outputs() * tiles_.across.stride,
            (span * span_panels_ + panel) * blocks + DepthBlocks::block,
            known(ceil_div(kernel_[group_filters], tile_.nr()) * blocks).value(),
            [&](const Expr& channel, const Expr& offset) {
              return layer_.image({layer_.image_offset(channel, corner, next.item) + offset});
            });
      }
    }
    return elements;
  }

  // (filter in its span, point_x, row) of one tile. An uneven tile's are never read, but a test would cost
  // more.
  Array transform_products_down(const Nest& outer, const Array& products) {
    const Var output_y("output_y");
    Array half = kernel_.task_scratch("half_outputs", {filters_.most, across_.points() | 1, down_.outputs()},
                                      outer, line_tile);
    Nest(half, filter_vectors() + Loops{{{point_x, across_.points()}}})
        .store({{{lane, tile_.lanes, Run::vectorized}, {output_y, down_.outputs(), Run::unrolled}}},
               {column_in(tile_), point_x, output_y}, down_.to_outputs(output_y, [&](int j) {
                 return products({column_in(tile_), j * across_.points() + point_x, tiles_.index});
               }));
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
  int span_panels_;
  Share panels_;  // Both are the current span's.
  Share filters_;
  std::optional<Array> divisors_;  // Of the images, for paired sums.
  std::optional<UnevenTiles> uneven_;
};

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  WinogradGenerator(kernel, schedule).generate();
}

const Phrases phrases{
    {"nc", "About {0} filters are multiplied before they are transformed back."},
    {"block", "A task takes up to {0} Winograd tiles."},
    {"outputs", "A Winograd tile gives {1} by {2} outputs."},
    {"guard=on", "A tile whose pixels are too uneven for the transform takes ordinary sums."},
    {"guard=off", "Every tile is transformed."},
    {"fetch=none", "No pixels are prefetched."},
    {"fetch=near", "Outputs are prefetched just before they are written."},
    {"fetch=out", "Outputs are prefetched during the products."},
    {"fetch=both", "Outputs and the next task's pixels are prefetched during the products."},
    {"weights=whole", "The weights are transformed beforehand."},
    {"weights=streams", "The weights are transformed beforehand, and dealt into several streams."},
    {"weights=half", "The weights are transformed along one axis beforehand, and along the other in cache."}};

}  // namespace

extern const Algorithm winograd{
    .name = "winograd",
    .summary = "Transforms tiles of the image, so that each output takes fewer products.",
    .accuracy = Accuracy::standard,
    .knobs = winograd_knobs,
    .estimate = winograd_cycles,
    .generate = generate,
    .weight_layout = winograd_weight_layout,
    .likely_error = winograd_error,
    .phrases = phrases};

// Its products take paired sums.
extern const Algorithm winograd_paired{
    .name = "winograd_paired",
    .summary = "Transforms tiles of the image, and multiplies them with paired sums.",
    .accuracy = Accuracy::fast,
    .knobs = paired_winograd_knobs,
    .estimate = winograd_cycles,
    .generate = generate,
    .weight_layout = winograd_weight_layout,
    .likely_error = winograd_error,
    .phrases = phrases};

}  // namespace tilesmith::conv
