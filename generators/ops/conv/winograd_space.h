// The Winograd algorithm's knobs, and what each schedule costs in time, size and error.
#pragma once

#include "generators/cost/tile_shape.h"
#include "generators/ops/algorithm.h"

namespace tilesmith::conv {

// A stride splits an axis into phases. Each is a channel of a layer without stride, which has fewer taps.
struct AxisPhases {
  AxisPhases(int size, int stride) : phases(std::min(size, stride)), taps((size + stride - 1) / stride) {}
  int phases, taps;
};

// The weights are packed transformed down their columns only, and a task transforms them across as it reads
// them.
inline bool expands_weights(const Schedule& schedule) { return knob_text(schedule, "weights") == "half"; }

inline int panels_in_span(const Schedule& schedule) {
  return std::max(1, knob_number(schedule, "nc") / tile_shape(schedule).nr());
}
inline bool prefetches_weights(const Schedule& schedule) {
  return is_prefetched(knob_text(schedule, "prefetch"), "weights");
}

inline bool is_guarded(const Schedule& schedule) { return knob_text(schedule, "guard") == "on"; }

// The guard passes a tile whose RMS is at most this many times that under each of its outputs.
inline constexpr float most_contrast = 8;
// Other tiles take ordinary sums, over this many channels at a time.
inline constexpr int fallback_channels = 32;

std::vector<Knob> winograd_knobs(const Key& key, const Machine& machine);
std::vector<Knob> paired_winograd_knobs(const Key& key, const Machine& machine);
std::optional<double> winograd_cycles(const Key& key, const Machine& machine, const Schedule& schedule);
WeightLayout winograd_weight_layout(const Key& key, const Schedule& schedule);
double winograd_error(const Key& key, const Schedule& schedule);

}  // namespace tilesmith::conv
