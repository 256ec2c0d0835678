#include "generators/ops/conv/winograd_guard.h"

#include <cfloat>

#include "generators/loops/fold.h"
#include "generators/loops/transpose.h"

namespace tilesmith::conv {

using Halide::cast;

namespace {

// Squares that underflow are too small to matter beside this.
constexpr float least_energy = 0x1p-100F;

// Its square is infinite.
constexpr float least_fill = 0x1p64F;

// In a core, a channel counts for no more than this many times its share of any filter's energy.
constexpr double most_overstatement = 1024;

enum Part : uint8_t { in_core, in_whole };

const Var guarded_chunk("guarded_chunk");

// A channel can harm the filter that leans on it most. It can vouch for a window only as far as every filter
// reads it: a loud channel must not hide an outlier from a filter that ignores that channel.
Array pack_importance(KernelBuilder& kernel, const Layer& layer, const Expr& depth) {
  const Var filter("filter");
  const Var group("group");
  const Var channel("channel");
  const Var part("part");
  const Loops taps{{{tap_x, kernel[size_w]}, {tap_y, kernel[size_h]}}};
  const Loop filters{filter, kernel[group_filters]};
  const Loop all_groups{group, kernel[groups]};
  const auto square = [&](const Expr& of_channel) {
    const Expr weight =
        cast<double>(layer.weights({tap_x, tap_y, of_channel, group * filters.extent + filter}));
    return weight * weight;
  };

  const Array totals =
      kernel.packed_weights({{filters.extent}, {all_groups.extent}}, Halide::Float(64)).written;
  const Nest each_filter(totals, {{filters, all_groups}});
  each_filter.store(
      {}, {filter, group},
      folded(each_filter, {}, taps + Loops{{{channel, kernel[group_c]}}}, square(channel), Fold::sum));

  const Expr length = round_up(depth, cache_line);
  const auto [written, read] = kernel.packed_weights({{length}, {2}, {all_groups.extent}});
  const Nest each_channel(written, {{{channel, length}, all_groups}});
  const Loop parts{part, 2, Run::unrolled};
  // The largest share, and the largest inverse of one. A filter of zeros has none.
  const Array largest = each_channel.local("largest", {parts}, Expr(0.0));
  const Nest each_pair(largest, {{filters}, {totals({filter, group}) > 0}});
  const Expr share =
      max(folded(each_pair, {}, taps, square(channel % kernel[group_c]), Fold::sum) / totals({filter, group}),
          Expr(DBL_MIN));
  each_pair.store({{parts}}, {part}, max(largest({part}), select(part == int{in_whole}, share, 1 / share)));
  const Expr most = max(largest({int{in_whole}}), Expr(double{FLT_MIN}));
  const Expr cap = Expr(most_overstatement) / max(largest({int{in_core}}), 1);
  each_channel.store({{parts}}, {channel, part, group},
                     cast<float>(select(part == int{in_whole}, most, min(most, cap))));
  return read;
}

Expr sum_of(int first, int end, const WinogradTransform::Line& term) {
  Expr sum = 0.0F;
  for (int i = first; i < end; ++i) sum += term(i);
  return sum;
}

// As bits, since fast math knows no NaN. Of these, numbers that are finite and not negative are the lowest.
Expr bits_of(const Expr& value) { return Halide::reinterpret<uint32_t>(value); }

}  // namespace

WinogradGuard::WinogradGuard(KernelBuilder& kernel, const Layer& layer, const WinogradTiles& tiles,
                             const Nest& outer)
    : kernel_(kernel),
      tiles_(tiles),
      down_(cores_along(tiles.down)),
      across_(cores_along(tiles.across)),
      importance_(pack_importance(kernel, layer, tiles.depth)),
      fills_(kernel.task_scratch("fills", {1}, outer, task, Halide::Int(32))) {
  const Var probe("probe");
  const auto [x, y, item] = tiles.place_of(tiles.block.first + (tiles.block.count - 1) * probe / (probes - 1));
  const Expr pixel = clamp(tiles.down.input_of(y, 0), 0, kernel[h] - 1) * kernel[w] +
                     clamp(tiles.across.input_of(x, 0), 0, kernel[w] - 1);
  const Expr is_fill =
      bits_of(layer.image({layer.image_offset(0, sealed(pixel), item)})) << 1 >= bits_of(least_fill) << 1;
  Nest(fills_, {{{probe, probes}}}).store({}, {0}, only_if(probe > 0, fills_({0})) + cast<int32_t>(is_fill));
}

std::vector<WinogradGuard::Core> WinogradGuard::cores_along(const WinogradAxis& axis) {
  const int taps = axis.size / axis.phases;  // That every phase has.
  const int outputs = axis.transform.outputs();
  const int sharing = (taps + 1) / 2;
  std::vector<Core> cores;
  for (int output = 0; output < outputs; output += sharing)
    cores.push_back({output, std::min(output + sharing, outputs) - 1, output + taps});
  return cores;
}

Expr WinogradGuard::column_energy(const Expr& index, const WinogradTransform::Line& pixel) const {
  const auto square = [&](int j) { return pixel(j) * pixel(j); };
  std::vector<Expr> energies;
  Expr whole = 0.0F;
  int counted = 0;
  for (const auto& [output, first, end] : down_) {
    energies.push_back(sum_of(first, end, square));
    if (first < counted) continue;
    whole += energies.back() + sum_of(counted, first, square);
    counted = end;
  }
  energies.push_back(whole + sum_of(counted, tiles_.down.transform.points(), square));
  return mux(index, energies);
}

std::vector<Expr> WinogradGuard::margin_at(const Expr& index, const Expr& tile) const {
  const int columns = tiles_.across.transform.points();
  return {lane, tile, index % columns, tiles_.down.transform.points() + index / columns};
}

Expr WinogradGuard::margin(const Expr& index, const Nest& nest, const HalfTile& half, const Expr& first_channel,
                           const Expr& chunks) const {
  const int lanes = kernel_.lanes();
  const Expr channel = guarded_chunk * lanes + lane;
  const auto weighted = [&](Part part, int row, int first, int end) {
    const auto column = [&](int i) { return half(channel, i, tiles_.down.transform.points() + row); };
    return importance_({first_channel + channel, int{part}, tiles_.grid.item}) * sum_of(first, end, column);
  };
  std::vector<Expr> terms{weighted(in_whole, column_energies() - 1, 0, tiles_.across.transform.points())};
  for (int y = 0; y < std::ssize(down_); ++y) {
    for (const Core& core : across_) terms.push_back(weighted(in_core, y, core.first, core.end));
  }
  const Var which("which");
  const Array energies =
      nest.local("energies", {{lane, lanes, Run::vectorized}, {which, margins(), Run::unrolled}}, 0.0F);
  Nest(energies, {{{guarded_chunk, chunks}}})
      .store({{{lane, lanes, Run::vectorized}, {which, margins(), Run::unrolled}}}, {lane, which},
             energies({lane, which}) +
                 only_if(below(first_channel + channel, tiles_.depth, cache_line), mux(which, terms)));

  const Expr whole = energies({lane, 0});
  std::vector<Expr> all{whole - least_energy};
  for (const Core& y : down_) {
    for (const Core& x : across_) {
      const auto fair_share =
          static_cast<float>((y.end - y.first) * (x.end - x.first)) / static_cast<float>(tiles_.points);
      const auto is_output = [&](const WinogradAxis& axis, const Expr& tile, const Core& core, Field extent) {
        return below(axis.output_of(tile, core.output), kernel_[extent],
                     axis.transform.outputs() * axis.dilation);
      };
      const Expr own = energies({lane, static_cast<int>(all.size())});
      all.push_back(only_if(is_output(tiles_.down, tiles_.place.y, y, out_h) &&
                                is_output(tiles_.across, tiles_.place.x, x, out_w),
                            own * (most_contrast * most_contrast / fair_share) - whole));
    }
  }
  return mux(index, all);
}

UnevenTiles WinogradGuard::find_uneven(const Nest& outer, const Array& transformed) const {
  const int lanes = kernel_.lanes();
  const Var tile("guarded_tile");
  const Loop vector{lane, lanes, Run::vectorized};
  const Loops each_tile{{{tile, tiles_.block.most}}, {tile < tiles_.block.count}};
  const Array uneven = kernel_.task_scratch("uneven", {tiles_.block.most}, outer, task, Halide::Int(32));
  const Nest nest(uneven, each_tile);
  const Array totals = lane_totals(nest, lanes, margins(),
                                   [&](const Expr& index) { return transformed(margin_at(index, tile)); });
  Expr worst = bits_of(totals({lane, 0}));
  for (int i = 1; i * lanes < margins(); ++i) worst = max(worst, bits_of(totals({lane, i})));
  const Expr is_suspect = folded_lanes(nest, lanes, worst, Fold::largest) >=
                          kernel_.member(Halide::UInt(32), offsetof(KernelCall, infinity));

  // A tile of zeros has no energy, and yet is exact.
  const Expr channel = guarded_chunk * lanes + lane;
  const Loops points{{{guarded_chunk, ceil_div(tiles_.depth, lanes)},
                      {point_x, tiles_.across.transform.points()},
                      {point_y, tiles_.down.transform.points()}},
                     {is_suspect && !looks_masked()}};
  const Expr magnitude = only_if(below(channel, tiles_.depth, lanes),
                                 bits_of(transformed({channel, tile, point_x, point_y})) << 1);
  const Expr largest =
      folded_lanes(nest, lanes, folded(nest, {vector}, points, magnitude, Fold::largest), Fold::largest);
  nest.store({}, {tile}, cast<int32_t>(largest != 0 || looks_masked()));

  const Array count = kernel_.task_scratch("uneven_count", {1}, outer, task, Halide::Int(32));
  Nest(count, each_tile).store({}, {0}, only_if(tile > 0, count({0})) + uneven({tile}));
  return {uneven, count({0})};
}

}  // namespace tilesmith::conv
