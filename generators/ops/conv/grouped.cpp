// Layers whose groups are so small that a vector holds several, with as many filters as channels in each. The
// register tile multiplies lane by lane, after a shuffle that gives each filter its own group's channel. It
// wins on groups of 2 to 8 channels, and on depthwise layers whose rows are short or mostly edge.
#include "generators/ops/algorithm.h"
#include "generators/ops/conv/filters.h"
#include "generators/ops/conv/window_tasks.h"

namespace tilesmith::conv {
namespace {

std::vector<Knob> knobs(const Key& key, const Machine& machine) {
  if (key[groups] == 1 || key[group_c] != key[group_filters] || machine.lanes() % key[group_c] != 0) return {};
  Knob tile = tile_knobs(machine, key[out_w], std::min(key[filters], 2 * machine.lanes()), 1)[0];
  return {tile, numeric_knob("lanes", {machine.lanes()}), block_knob("band", {4, 8, 16, 32}, key[out_h]),
          split_knob(machine)};
}

std::optional<double> estimate(const Key& key, const Machine& /*machine*/, const Schedule& schedule) {
  const TileShape tile = tile_shape(schedule);
  const double taps = key[size_h] * live_share(key) * key[size_w];
  // Each multiply-add has a load or a shuffle of its own.
  const double step = std::max(4.0, (tile.mr + 1) * tile.vectors * (key[group_c] == 1 ? 0.5 : 0.8));
  const double storing = tile.mr * tile.vectors * (key[layout] == nhwc ? 1.5 : 6) + 20;
  const double band = std::min(knob_number(schedule, "band"), key[out_h]);
  const double copied =
      std::min<double>(key[h], key[stride_h] * (band - 1) + static_cast<double>(reach_h(key))) / band * key[w];
  return 1.0 * key[batch] * key[out_h] * blocks_of(key[filters], tile.nr()) *
         (blocks_of(key[out_w], tile.mr) * (taps * key[group_c] * step + storing) +
          copied * tile.vectors * window_cycles(key));
}

// In each lane, the `channel` of that lane's group.
Expr from_own_group(const Expr& vector, int lanes, int group_size, const Var& channel) {
  if (group_size == 1) return vector;
  std::vector<Expr> choices;
  for (int own = 0; own < group_size; ++own) {
    std::vector<int> picks(lanes);
    for (int i = 0; i < lanes; ++i) picks[i] = i / group_size * group_size + own;
    choices.push_back(shuffled(vector, vector, picks));
  }
  return mux(channel, choices);
}

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  const Layer layer(kernel);
  const TileShape shape = tile_shape(schedule);
  const int group_size = kernel.fixed(group_c);
  const Array weights = pack_across_groups(kernel, layer, shape.nr());
  const Var channel("channel");

  generate_in_windows(
      kernel, layer, completed(schedule, "order=strips_inside"), Panels::across_groups, 1,
      [&](const WindowTile& tile) {
        const Expr pixel = from_own_group(tile.pixel(column_in(shape)), shape.lanes, group_size, channel);
        const Expr weight =
            weights({column_in(shape), channel, tap_x, tap_y, (tile.filter - column_in(shape)) / shape.nr()});
        return MicroKernel{
            .depth = {{{channel, group_size, Run::unrolled}, {tap_x, kernel[size_w]}, {tap_y, kernel[size_h]}}},
            .term = pixel * weight};
      });
}

WeightLayout weight_layout(const Key& key, const Schedule& schedule) {
  return layout_across_groups(key, tile_shape(schedule).nr());
}

}  // namespace

extern const Algorithm grouped{
    .name = "grouped",
    .summary = "Copies a window of the image, and multiplies several small groups in each vector.",
    .knobs = knobs,
    .estimate = estimate,
    .generate = generate,
    .weight_layout = weight_layout};

}  // namespace tilesmith::conv
