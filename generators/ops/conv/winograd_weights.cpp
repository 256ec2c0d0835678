#include "generators/ops/conv/winograd_weights.h"

#include "generators/loops/fold.h"
#include "generators/ops/conv/magnitudes.h"

namespace tilesmith::conv {

WinogradWeights::WinogradWeights(KernelBuilder& kernel, const Layer& layer, const Schedule& schedule,
                                 const WinogradTiles& tiles)
    : kernel_(kernel),
      tiles_(tiles),
      tile_(tile_shape(schedule)),
      unroll_(knob_number(schedule, "unroll")),
      is_half_(expands_weights(schedule)),
      streams_(is_half_                                      ? tiles.across.taps
               : knob_text(schedule, "weights") == "streams" ? unroll_
                                                             : 1) {
  const auto [written, read] = kernel.packed_weights({{tile_.nr()},
                                                      {is_half_ ? tiles.depth : tiles.depth / streams_},
                                                      {is_half_ ? 1 : tiles.across.transform.points()},
                                                      {tiles.down.transform.points()},
                                                      {ceil_div(kernel[group_filters], tile_.nr())},
                                                      {kernel[groups]},
                                                      {streams_}});
  paired_rows(schedule) > 0 ? pack_for_pairs(layer, written) : pack(layer, written, {});
  packed_ = read;
}

void WinogradWeights::pack_for_pairs(const Layer& layer, const Array& packed) {
  const Array magnitudes = filter_magnitudes(kernel_, layer).written;
  const Expr imbalance = tiles_.down.transform.imbalance(point_y) * tiles_.across.transform.imbalance(point_x);
  const auto magnitude = [&](const Expr& filter) {
    return magnitudes({min(filter, kernel_[group_filters] - 1), 0});
  };
  pack(layer, packed,
       [&](const Expr& filter) { return Halide::cast<double>(imbalance) * inverse_of(magnitude(filter)); });

  const Var filter("filter");
  const Var pair("pair");
  const Var which("which");
  const std::vector<Loop> loops{{filter, tile_.nr()},
                                {point_x, tiles_.across.transform.points()},
                                {point_y, tiles_.down.transform.points()},
                                {panel, ceil_div(kernel_[group_filters], tile_.nr())}};
  const auto [written, read] =
      kernel_.packed_weights({{loops[0].extent}, {2}, {loops[1].extent}, {loops[2].extent}, {loops[3].extent}});
  const auto term = [&](const Expr& k) {
    return packed({filter, k / streams_, point_x, point_y, panel, 0, k % streams_});
  };
  const Nest nest(written, {loops});
  const Expr excess = folded(nest, {}, {{{pair, tiles_.depth / 2}}},
                             Halide::cast<double>(term(2 * pair)) * term(2 * pair + 1), Fold::sum);
  nest.store(
      {{{which, 2, Run::unrolled}}}, {filter, which, point_x, point_y, panel},
      select(which == 0, magnitude(panel * tile_.nr() + filter) / imbalance, Halide::cast<float>(excess)));
  corrections_ = read;
}

void WinogradWeights::pack(const Layer& layer, const Array& packed, const FilterScale& scale) const {
  const Var channel("channel");
  const Var group("group");
  const WinogradAxis& down = tiles_.down;
  const WinogradAxis& across = tiles_.across;
  const Expr count = kernel_[group_filters];
  const Nest nest(packed, {{{vec, tile_.vectors},
                            {channel, tiles_.depth},
                            {panel, ceil_div(count, tile_.nr())},
                            {group, kernel_[groups]}}});

  const Expr filter = group * count + min(panel * tile_.nr() + column_in(tile_), count - 1);
  const Expr phase = channel / kernel_[group_c];
  const Expr x = point_x * across.stride + phase % across.phases;
  const Expr y = point_y * down.stride + phase / across.phases;
  const Expr weight =
      layer.weights({min(x, across.size - 1), min(y, down.size - 1), channel % kernel_[group_c], filter});
  const Array taps = nest.local("taps", {{lane, tile_.lanes}, {point_x, across.taps}, {point_y, down.taps}},
                                Halide::cast<double>(select(x < across.size && y < down.size, weight, 0.0F)));

  const Loop vector{lane, tile_.lanes, Run::vectorized};
  const int width = is_half_ ? across.taps : across.transform.points();
  const Array rows =
      is_half_ ? taps
               : nest.local("filter_rows", {vector, {point_x, width, Run::unrolled}, {point_y, down.taps}},
                            across.transform.of_taps(point_x, [&](int i) { return taps({lane, i, point_y}); }));
  const Expr value = down.transform.of_taps(point_y, [&](int j) { return rows({lane, point_x, j}); });
  nest.store({{vector, {point_y, down.transform.points(), Run::unrolled}, {point_x, width}}},
             is_half_ ? std::vector<Expr>{column_in(tile_), channel, 0, point_y, panel, group, point_x}
                      : std::vector<Expr>{column_in(tile_), channel / streams_, point_x, point_y, panel, group,
                                          channel % streams_},
             Halide::cast<float>(scale ? value * scale(filter) : value));
}

PairedOperand WinogradWeights::operand(const Nest& nest, const DepthBlocks& depth,
                                       const Expr& own_panel) const {
  const Expr group = tiles_.grid.item;
  if (!is_half_) {
    const auto correction = [&](int which) {
      return corrections_ ? (*corrections_)({column_in(tile_), which, point_x, point_y, own_panel}) : Expr();
    };
    const auto term = [=, this, first = depth.first()](const Expr& k) {
      return packed_({column_in(tile_), first / streams_ + k / streams_, point_x, point_y, own_panel, group,
                      k % streams_});
    };
    return {term, correction(0), correction(1)};
  }

  const Var term("term");
  const Var expanded_x("expanded_x");
  const WinogradTransform& across = tiles_.across.transform;
  const Array expanded = kernel_.task_scratch("expanded", {tile_.nr(), depth.capacity | 1, across.points()},
                                              nest, DepthBlocks::block);
  Nest(expanded, {{{vec, tile_.vectors}, {term, depth.size}}, {term < depth.here()}})
      .store({{{lane, tile_.lanes, Run::vectorized}, {expanded_x, across.points(), Run::unrolled}}},
             {column_in(tile_), term, expanded_x}, across.of_taps(expanded_x, [&](int i) {
               return packed_({column_in(tile_), depth.first() + term, 0, point_y, own_panel, group, i});
             }));
  return {[=, this](const Expr& k) { return expanded({column_in(tile_), k, point_x}); }};
}

std::vector<Prefetch> WinogradWeights::prefetches(const Chunk& next, const DepthBlocks& depth, const Expr& turn,
                                                  const Expr& turns, int fewest_turns) const {
  const int dealt = is_half_ ? 1 : streams_;
  // Half weights have their turns within each block of channels, and whole ones their blocks within each turn.
  // In floats, since an integer division would stall each tile.
  const auto per_turn = [&](const Expr& terms) {
    return Halide::cast<int>(Halide::cast<float>(terms) *
                             (static_cast<float>(tile_.nr()) / Halide::cast<float>(turns * dealt)));
  };
  const Expr start = is_half_ ? depth.first() * tile_.nr() + per_turn(turn * depth.size)
                              : per_turn(turn * depth.depth + depth.first());
  const int floats = (unroll_ * tile_.nr() + fewest_turns * dealt - 1) / (fewest_turns * dealt);
  std::vector<Prefetch> all;
  for (int stream = 0; stream < streams_; ++stream) {
    for (int offset = 0; offset < floats; offset += cache_line) {
      all.push_back({packed_({start + DepthBlocks::step * floats + offset, 0, is_half_ ? 0 : next.point_x,
                              next.point_y, next.panel, tiles_.grid.item, stream}),
                     DepthBlocks::substep == static_cast<int>(all.size()) % unroll_});
    }
  }
  return all;
}

}  // namespace tilesmith::conv
