#include "generators/cost/tile_shape.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tilesmith {
namespace {

constexpr int max_rows = 14;  // Each row may need an address register.
constexpr int max_vectors = 6;

// Two multiply-adds and two loads start each cycle, and a multiply-add takes four. Where a vector takes two
// turns, a cycle is two, and loads keep up even with a tile of one vector, which needs no separate broadcasts.
double tile_cycles(double rows, double vectors, double depth, double depth_blocks, int unroll,
                   bool takes_two_turns) {
  if (rows == 0 || vectors == 0) return 0;
  const double chains = count_chains({static_cast<int>(rows), static_cast<int>(vectors), 1}, unroll);
  const double step = takes_two_turns
                          ? std::max(rows * vectors / 2, 2.5 / chains) +
                                0.02 * (vectors > 1 ? rows + vectors : 1) + 0.12 / unroll + 0.005 * unroll
                          : std::max({rows * vectors / 2, (rows + vectors) / 2, 4 / chains}) +
                                0.06 * (rows + vectors) + 0.1 + 0.015 * unroll;
  return depth * step + depth_blocks * (1.5 * rows * vectors + (takes_two_turns ? 8 : 20));
}

}  // namespace

std::vector<Knob> tile_knobs(const Machine& machine, int64_t rows, int64_t columns, int64_t depth,
                             bool may_halve) {
  Knob tile{.name = "tile", .is_major = true};
  Knob lanes = lanes_knob(machine, columns);
  const int half = machine.lanes() / 2;
  const bool halves = may_halve && machine.halves_vectors && columns > half &&
                      (columns - 1) % machine.lanes() < half && columns < 64 * half;
  if (halves) lanes = {"lanes", {lanes.values[0], std::to_string(half)}, true};
  const int narrowest = halves ? half : machine.lanes();
  const int64_t whole_vectors = (columns + narrowest - 1) / narrowest;
  for (int vectors = 1; vectors <= std::min<int64_t>(max_vectors, whole_vectors); ++vectors) {
    // Beside the sums, registers hold one row of the right operand and one element of the left.
    const int fit = (machine.registers() - vectors - 1) / vectors;
    const auto most = static_cast<int>(std::min<int64_t>({fit, max_rows, rows}));
    for (int height = most; height > 0 && 2 * height >= most; --height) {
      tile.values.push_back(fmt::format("{}x{}", height, vectors));
    }
  }

  std::vector<int> unrolls;
  for (const int unroll : {1, 2, 3, 4, 9}) {
    if (depth % unroll == 0 && (unroll % 3 != 0 || depth < 100)) unrolls.push_back(unroll);
  }
  return {tile, lanes, numeric_knob("unroll", unrolls)};
}

Knob lanes_knob(const Machine& machine, int64_t columns) {
  std::vector<int> lanes{machine.lanes()};
  while (lanes.back() * machine.real_bytes > 16 && lanes.back() / 2 >= columns)
    lanes.push_back(lanes.back() / 2);
  return numeric_knob("lanes", lanes);
}

void add_kr_knob(std::vector<Knob>& knobs, const Key& key, const Machine& machine) {
  if (input_type(key) == bf16 && can_run(machine.isa, Isa::avx512_bf16))
    knobs.push_back({"kr", {"2", "1"}, true});
}

TileShape tile_shape(const Schedule& schedule) {
  const auto [rows, vectors] = knob_pair(schedule, "tile");
  return {rows, vectors, knob_number(schedule, "lanes"), kr_of(schedule)};
}

// Other tiers take a pair apart, which is how such schedules are tested there.
Isa features_for(const Schedule& schedule, Isa tier) {
  return tier == Isa::avx512 && kr_of(schedule) == 2 ? tier | Isa::avx512_bf16 : tier;
}

int count_chains(const TileShape& tile, int unroll) {
  const int sums = tile.mr * tile.vectors;
  return std::gcd(unroll, sums <= 2 ? 4 : sums <= 4 ? 2 : 1);
}

Knob split_knob(const Machine& machine) {
  if (machine.threads == 1) return {"split", {"longer"}};
  return {"split", {"longer", "rows", "columns"}};
}

double product_cycles(const Machine& machine, const Schedule& schedule, double rows, double columns,
                      double depth, double depth_blocks) {
  const TileShape shape = tile_shape(schedule);
  const int unroll = knob_number(schedule, "unroll");
  const bool takes_two_turns = machine.halves_vectors && shape.lanes == machine.lanes();
  const double vectors = blocks_of(columns, shape.lanes);
  const auto strip = [&](double height) {
    return std::floor(vectors / shape.vectors) *
               tile_cycles(height, shape.vectors, depth, depth_blocks, unroll, takes_two_turns) +
           tile_cycles(height, std::fmod(vectors, shape.vectors), depth, depth_blocks, unroll, takes_two_turns);
  };
  return std::floor(rows / shape.mr) * strip(shape.mr) + strip(std::fmod(rows, shape.mr));
}

double arithmetic_cycles(const Machine& machine, const Schedule& schedule, double rows, double columns,
                         double depth, double depth_blocks) {
  const TileShape tile = tile_shape(schedule);
  const double share = 1.0 * paired_rows(schedule) / tile.mr;
  const double multiplies = 1 - share / 2;
  const double pipes = machine.has_add_pipes ? std::max(multiplies, share) : multiplies + share;
  return product_cycles(machine, schedule, rows, columns, depth, depth_blocks) * pipes *
         (machine.halves_vectors && tile.lanes < machine.lanes() ? 0.51 : 1);
}

double stall_cycles(const Machine& machine, double elements, double resident) {
  const double bytes = resident * machine.real_bytes;
  elements *= machine.real_bytes / 4.0;
  if (bytes <= 0.75 * machine.l1_bytes) return 0;
  if (bytes <= 0.65 * machine.l2_bytes) return elements * 0.002;  // Prefetching hides nearly all of it.
  return elements * (bytes <= 16 * machine.l2_bytes ? 0.08 : 0.2);
}

}  // namespace tilesmith
