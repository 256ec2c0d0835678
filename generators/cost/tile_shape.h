// The register tile's knobs and costs, and the cost of moving data.
#pragma once

#include <bit>

#include "generators/cost/knobs.h"

namespace tilesmith {

// A micro-kernel holds mr x nr accumulators: `mr` rows of `vectors` vectors.
struct TileShape {
  int mr = 1;
  int vectors = 1;
  int lanes = 1;
  int kr = 1;  // The terms that one instruction multiplies and adds up.

  [[nodiscard]] int nr() const { return vectors * lanes; }
};

// `tile` (rows x vectors), `lanes` and `unroll`, for a result of this size whose innermost sum has `depth`
// terms. With `may_halve`, half vectors are tried wherever they would waste less.
std::vector<Knob> tile_knobs(const Machine& machine, int64_t rows, int64_t columns, int64_t depth,
                             bool may_halve = false);
Knob lanes_knob(const Machine& machine, int64_t columns);
// Adds `kr`, where the machine has an instruction for several terms of the key's type.
void add_kr_knob(std::vector<Knob>& knobs, const Key& key, const Machine& machine);
TileShape tile_shape(const Schedule& schedule);
// The tier, with the extensions of it that the schedule needs.
Isa features_for(const Schedule& schedule, Isa tier);
// A small tile would wait for each multiply-add, so its unrolled steps take turns on this many copies of its
// sums.
int count_chains(const TileShape& tile, int unroll);

// How many of the tile's rows take paired sums. None without a `paired` knob.
inline int paired_rows(const Schedule& schedule) {
  return schedule.find("paired") == nullptr ? 0 : knob_number(schedule, "paired");
}

inline int kr_of(const Schedule& schedule) {
  return schedule.find("kr") == nullptr ? 1 : knob_number(schedule, "kr");
}

// Which axis of the result is shared out among threads first.
Knob split_knob(const Machine& machine);

// Whether the `prefetch` knob names the operand. `both` stands for the inputs, and `all` adds "out".
inline bool is_prefetched(std::string_view knob, std::string_view operand) {
  return knob == operand || knob == "all" || (knob == "both" && operand != "out");
}

// The arithmetic of a whole product, edge tiles included, whose sums are stored `depth_blocks` times.
double product_cycles(const Machine& machine, const Schedule& schedule, double rows, double columns,
                      double depth, double depth_blocks);

// The same, where this machine gains from paired sums or half vectors.
double arithmetic_cycles(const Machine& machine, const Schedule& schedule, double rows, double columns,
                         double depth, double depth_blocks);

// The stall from reading `elements` reals out of the nearest cache that holds `resident` reals.
double stall_cycles(const Machine& machine, double elements, double resident);

// The vector that reads a strip across the depth.
inline int strip_lanes(const TileShape& tile) {
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(tile.mr)));
}

inline double blocks_of(double extent, double block) { return __builtin_ceil(extent / block); }
// What filling the last block with zeros does to the size.
inline double padding_growth(double extent, double block) { return blocks_of(extent, block) * block / extent; }

}  // namespace tilesmith
