// The GPU's schedule for a Product: each thread block takes one tile of the result, in one or several items.
#pragma once

#include "generators/gpu/thread_block.h"
#include "generators/loops/kernel_builder.h"
#include "generators/matmul/product.h"

namespace tilesmith::gpu {

inline constexpr std::pair tile_phrase{"tile", "A thread holds {1} by {2} accumulators."};

struct Tiling {
  int items;  // Of the batch, in one block.
  int threads_down, threads_across;
  int rows, columns;  // Of each thread's tile.
  int depth;          // Terms in a stage.
  int unroll;
  bool is_staged;
};

BlockShape shape_of(const Tiling& tiling);

// `tile`, `unroll` and `staging`.
std::vector<Knob> thread_knobs(const std::vector<std::string>& tiles);
inline bool is_staged(const Schedule& schedule) { return knob_text(schedule, "staging") == "shared"; }

// Those knobs with `block` and `kc`, for a large product, and their meaning.
std::vector<Knob> tiling_knobs(const ProductSize& size);
Tiling tiling_of(const Schedule& schedule);

std::optional<double> tiled_product_cycles(const Tiling& tiling, const ProductSize& size);
void generate_tiled_product(const Tiling& tiling, const Product& product);

}  // namespace tilesmith::gpu
