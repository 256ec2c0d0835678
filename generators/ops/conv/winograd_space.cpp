#include "generators/ops/conv/winograd_space.h"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "generators/matmul/paired_sums.h"
#include "generators/ops/conv/filters.h"
#include "generators/ops/conv/magnitudes.h"
#include "generators/ops/conv/window.h"
#include "generators/ops/conv/winograd_transform.h"

namespace tilesmith::conv {
namespace {

struct Axis : AxisPhases {
  Axis(const Key& key, int index, int outputs)
      : AxisPhases(key[size_h + index], key[stride_h + index]),
        outputs(outputs),
        points(outputs + taps - 1),
        dilation(key[dilation_h + index]),
        tiles(blocks_of(key[out_h + index], outputs * dilation) * dilation) {}

  int outputs, points, dilation;
  double tiles;
};

struct Tiling {
  Tiling(const Key& key, std::pair<int, int> outputs)
      : down(key, 0, outputs.first),
        across(key, 1, outputs.second),
        points(down.points * across.points),
        tiles(key[batch] * down.tiles * across.tiles),
        depth(1.0 * down.phases * across.phases * key[group_c]) {}
  Tiling(const Key& key, const Schedule& schedule) : Tiling(key, knob_pair(schedule, "outputs")) {}

  Axis down, across;
  double points, tiles, depth;
};

// Those that take no more tiles than a smaller count are left out.
std::vector<int> output_counts(const Key& key, int index) {
  const int taps = Axis(key, index, 1).taps;
  std::vector<int> counts{1};
  for (int outputs = 2; taps > 1 && outputs + taps - 1 <= WinogradTransform::most_points; ++outputs) {
    if (Axis(key, index, outputs).tiles < Axis(key, index, counts.back()).tiles) counts.push_back(outputs);
  }
  return counts;
}

double transform_cycles(int points) { return points == 1 ? 1.5 : 0.22 * points * points + 0.4 * points; }

bool has_window(const Key& key, const Tiling& tiling) {
  return key[layout] == nchw || (key[groups] > 1 && tiling.across.phases > 1);
}

// The vectors count a tile's channels and filters.
double all_transforms_cycles(const Key& key, const Tiling& tiling, double in_vectors, double out_vectors) {
  const Axis& down = tiling.down;
  const Axis& across = tiling.across;
  const double going_down = across.points * transform_cycles(down.points);
  const double copying = has_window(key, tiling) ? down.points * across.outputs * window_cycles(key) : 0;
  const double staging = key[layout] == nchw ? 4 * down.outputs * across.outputs : 0;
  return in_vectors * (going_down + down.points * transform_cycles(across.points) + copying) +
         out_vectors * (0.8 * (going_down + down.outputs * transform_cycles(across.points)) + staging);
}

// The search weighs thousands of schedules, which share a few transforms.
double amplification(const Axis& axis) {
  thread_local std::map<std::pair<int, int>, double> computed;
  const auto [entry, is_new] = computed.try_emplace({axis.outputs, axis.taps});
  if (is_new) entry->second = WinogradTransform(axis.outputs, axis.taps).amplification();
  return entry->second;
}

double weights_per_point_row(const Tiling& tiling, const Schedule& schedule) {
  return expands_weights(schedule) ? tiling.across.taps : tiling.across.points;
}

// Even in a tile that the guard only just passes. That rules out large tiles on very few channels.
bool keeps_elementwise_bound(const Key& key, const Schedule& schedule) {
  // One pixel may hold all of a window's energy, which shrinks the bound but not the error.
  constexpr double concentration = 2;
  const double ordinary = (1.0 * key[group_c] * key[size_h] * key[size_w] + 4) * 0x1p-24;
  return !is_guarded(schedule) ||
         concentration * most_contrast * winograd_error(key, schedule) <= guarded_error_multiple * ordinary;
}

// For a task's patch, margins and energies.
double guard_floats(const Key& key, const Tiling& tiling, const Schedule& schedule, double block_tiles) {
  if (!is_guarded(schedule)) return 0;
  return tiling.points * key[stride_h] * key[stride_w] * fallback_channels +
         (tiling.across.points * (block_tiles + 1) + tiling.points) * (tiling.depth + 32);
}

// The fallback's copy of the filters, and the guard's numbers for each filter and channel.
double guard_growth(const Key& key, const Tiling& tiling, int width) {
  const double numbers = 2 * (key[group_filters] + tiling.depth + 2 * cache_line);
  return panel_growth(key, width) +
         widening(key) * numbers / key[group_filters] / key[group_c] / key[size_h] / key[size_w];
}

}  // namespace

std::vector<Knob> winograd_knobs(const Key& key, const Machine& machine) {
  for (const int index : {0, 1}) {
    const bool has_both = key[stride_h + index] > 1 && key[dilation_h + index] > 1;
    if (has_both || Axis(key, index, 1).taps > WinogradTransform::most_points) return {};
  }
  Knob outputs{.name = "outputs", .is_major = true};
  for (const int height : output_counts(key, 0)) {
    for (const int width : output_counts(key, 1)) {
      if (height * width > 1) outputs.values.push_back(fmt::format("{}x{}", height, width));
    }
  }
  if (outputs.values.empty()) return {};
  const Tiling smallest(key,
                        {output_counts(key, 0).size() > 1 ? 2 : 1, output_counts(key, 1).size() > 1 ? 2 : 1});
  const auto tiles = static_cast<int64_t>(smallest.tiles);
  const auto depth = static_cast<int64_t>(smallest.depth);
  std::vector<Knob> knobs = tile_knobs(machine, tiles, key[group_filters], depth);
  knobs.push_back(outputs);
  knobs.push_back(block_knob("block", {7, 14, 21, 28, 42, 60, 84, 120}, tiles + 13));
  knobs.push_back(block_knob("kc", {16, 32, 64, 96, 128, 256, 512}, depth));
  knobs.push_back(block_knob("nc", {16, 48, 96, 192}, key[group_filters]));
  knobs.push_back({"weights", {"whole", "streams", "half"}});
  knobs.push_back({"prefetch", {"weights", "none"}});
  knobs.push_back({"fetch", {"none", "out", "both"}});
  if (key[layout] == nhwc) knobs.back().values.emplace_back("near");
  knobs.push_back(split_knob(machine));
  knobs.push_back({"guard", {machine.accuracy < Accuracy::fast ? "on" : "off"}});
  return knobs;
}

// An image has one magnitude, which would not suit every group.
std::vector<Knob> paired_winograd_knobs(const Key& key, const Machine& machine) {
  std::vector<Knob> knobs = winograd_knobs(key, machine);
  if (knobs.empty() || key[groups] > 1 || key[c] % 2 != 0) return {};
  add_paired_knobs(machine, false, knobs);
  std::erase(std::ranges::find(knobs, "weights", &Knob::name)->values, "half");
  if (key[c] % 4 != 0) std::erase(std::ranges::find(knobs, "unroll", &Knob::name)->values, "4");
  return knobs;
}

std::optional<double> winograd_cycles(const Key& key, const Machine& machine, const Schedule& schedule) {
  const bool is_paired = paired_rows(schedule) > 0;
  if (!can_pair(machine, schedule) || !keeps_elementwise_bound(key, schedule)) return std::nullopt;
  const TileShape tile = tile_shape(schedule);
  const Tiling tiling(key, schedule);
  const auto& [down, across, points, tiles, depth] = tiling;
  const double bank = key[group_filters];
  const double unit = tile.mr * across.dilation;
  const double units = blocks_of(tiles, unit);
  const double blocks = blocks_of(units, std::max(1.0, std::floor(knob_number(schedule, "block") / unit)));
  const double block_tiles = blocks_of(units, blocks) * unit;

  const double window_row =
      (std::min(block_tiles, across.tiles) * across.outputs + across.taps * across.dilation + 16) *
      key[stride_w];
  const double window = has_window(key, tiling) ? down.points * down.phases * window_row * key[group_c] : 0;
  const double span = panels_in_span(schedule) * tile.nr();
  const double held = points * (block_tiles + 2) * (depth + 32 + span) + window;
  const int unroll = knob_number(schedule, "unroll");
  const bool has_streams = knob_text(schedule, "weights") == "streams";
  const double guard = guard_floats(key, tiling, schedule, block_tiles);
  if (held + guard + (block_tiles + 16) * points * span + points * depth > most_task_floats ||
      (expands_weights(schedule) && across.outputs == 1) || (has_streams && unroll == 1) ||
      (panels_in_span(schedule) == 1 && knob_number(schedule, "nc") > 16))
    return std::nullopt;

  const double depth_blocks = blocks_of(depth, knob_number(schedule, "kc"));
  const double panels = blocks_of(bank, tile.nr());
  const double strips = blocks_of(tiles, tile.mr);
  const double out_vectors = tiles * blocks_of(bank, tile.lanes);
  const double outputs = down.outputs * across.outputs;
  const double transforms =
      all_transforms_cycles(key, tiling, tiles * blocks_of(depth, machine.lanes()), out_vectors);

  const std::string& fetch = knob_text(schedule, "fetch");
  const double chunk = depth * tile.nr() * (expands_weights(schedule) ? across.points / depth_blocks : 1);
  double multiplying =
      points * arithmetic_cycles(machine, schedule, tiles, bank, depth, depth_blocks) +
      stall_cycles(machine, points * depth * bank * strips, chunk) +
      0.25 * stall_cycles(machine, points * tiles * depth * (blocks_of(bank, span) + 3), held) +
      stall_cycles(machine, points * tiles * bank, 1.5 * points * block_tiles * span);
  if (is_paired) multiplying += points * (tiles * (4 + depth / machine.lanes()) + out_vectors * depth_blocks);
  // The loop's own instructions, and its prefetches. Unrolled far, a tile that fills the registers spills.
  const double steps = points * strips * panels * depth;
  multiplying +=
      steps * (0.35 + (prefetches_weights(schedule) ? has_streams ? 0.1 * unroll : 0.15 : 0)) / unroll;
  if (unroll > 2 && (tile.mr + 1) * tile.vectors + 1 >= machine.registers()) multiplying += 0.3 * steps;
  if (unroll < depth) multiplying += 5 * points * strips * panels;
  if (has_streams) multiplying *= 1.003;
  // A span of less than a cache line writes each line of an NHWC output twice.
  if (span < std::min<double>(bank, cache_line)) multiplying += 1.5 * out_vectors * outputs;
  if (expands_weights(schedule)) multiplying += 2 * blocks * points * depth * bank / tile.lanes;

  if (fetch == "near") multiplying += 0.2 * out_vectors * outputs;
  if (fetch == "out") multiplying += 7 * points * strips * panels * depth_blocks;
  if (fetch == "both") multiplying += 14 * points * strips * panels * depth_blocks;

  // Prefetched weights stream while the core multiplies.
  const double weights = down.points * weights_per_point_row(tiling, schedule) * depth * bank;
  const double streaming =
      (has_streams ? 2.4 : 3) *
      (stall_cycles(machine, weights, machine.has_cold_weights ? 1e9 : weights / 2 + held) +
       stall_cycles(machine, weights * (blocks - 1), weights / 2 + held));
  const double overlap = prefetches_weights(schedule) ? 3 : 1.6;
  const auto pixels =
      static_cast<double>(operand_bytes(key)[Operand::x] + operand_bytes(key)[Operand::out]) / sizeof(float);
  return key[groups] * (std::pow(std::pow(multiplying, overlap) + std::pow(streaming, overlap), 1 / overlap) +
                        transforms) +
         (fetch == "none"                                  ? 1.5
          : fetch == "both" && held * 4 < machine.l2_bytes ? 0.4
                                                           : 0.8) *
             stall_cycles(machine, pixels, pixels);
}

WeightLayout winograd_weight_layout(const Key& key, const Schedule& schedule) {
  const Tiling tiling(key, schedule);
  const bool is_paired = paired_rows(schedule) > 0;
  const double per_filter =
      (tiling.depth + (is_paired ? 2 : 0)) * tiling.down.points * weights_per_point_row(tiling, schedule);
  const int width = tile_shape(schedule).nr();
  const std::string& form = knob_text(schedule, "weights");
  return {
      panel_growth(key, width) * per_filter / key[group_c] / (key[size_h] * key[size_w]) +
          (is_paired ? filter_magnitudes_growth(key) : 0) +
          (is_guarded(schedule) ? guard_growth(key, tiling, width) : 0),
      fmt::format("{} {}, {}{}, in panels of {}, guard {}", schedule.word, knob_text(schedule, "outputs"), form,
                  form == "streams" ? knob_text(schedule, "unroll") : "", width, knob_text(schedule, "guard"))};
}

// Where the first channel outweighs the rest, each addition rounds at the whole sum's size. The transforms
// count for about seven more.
double winograd_error(const Key& key, const Schedule& schedule) {
  const Tiling tiling(key, schedule);
  const double blocks = blocks_of(tiling.depth, knob_number(schedule, "kc"));
  return (paired_rows(schedule) > 0 ? 3 : 1) * 2.1e-7 * amplification(tiling.down) *
         amplification(tiling.across) * std::sqrt(tiling.depth / blocks + blocks + 7);
}

}  // namespace tilesmith::conv
