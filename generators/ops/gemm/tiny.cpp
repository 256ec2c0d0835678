// Batches of small products on the GPU. A thread block takes whole results, several if they are tiny, and has
// just the threads that they need. It wins where a fixed tile would be mostly padding.
#include <fmt/format.h>

#include "generators/gpu/tiled_product.h"
#include "generators/ops/algorithm.h"
#include "generators/ops/gemm/definition.h"

namespace tilesmith::gemm {
namespace {

constexpr int largest_side = 128;

int parts(int extent, int size) { return (extent + size - 1) / size; }

std::vector<Knob> knobs(const Key& key, const Machine& /*machine*/) {
  if (std::max(key[m], key[n]) > largest_side || key[type_field] != f32) return {};
  std::vector<std::string> tiles;
  for (const int rows : {1, 2, 3, 4, 5, 7, 8}) {
    for (const int columns : {1, 2, 3, 4, 5, 8}) {
      if (rows <= key[m] && columns <= key[n]) tiles.push_back(fmt::format("{}x{}", rows, columns));
    }
  }
  std::vector<Knob> knobs = gpu::thread_knobs(tiles);
  knobs.push_back(block_knob("items", {1, 2, 3, 4, 6, 8, 16, 32}, key[batch]));
  knobs.push_back(block_knob("kc", {8, 16, 32, 64}, key[k]));
  return knobs;
}

gpu::Tiling tiling_of(int height, int width, int depth, const Schedule& schedule) {
  const auto [rows, columns] = knob_pair(schedule, "tile");
  const int unroll = knob_number(schedule, "unroll");
  const int even_depth = parts(depth, parts(depth, knob_number(schedule, "kc")));
  return {knob_number(schedule, "items"),
          parts(height, rows),
          parts(width, columns),
          rows,
          columns,
          parts(even_depth, unroll) * unroll,
          unroll,
          gpu::is_staged(schedule)};
}

std::optional<double> estimate(const Key& key, const Machine& /*machine*/, const Schedule& schedule) {
  return gpu::tiled_product_cycles(tiling_of(key[m], key[n], key[k], schedule), size_of(key));
}

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  const auto largest = [&](Field size) { return static_cast<int>(kernel.most(kernel[size])); };
  gpu::generate_tiled_product(tiling_of(largest(m), largest(n), kernel.fixed(k), schedule),
                              define_product(kernel));
}

}  // namespace

extern const Algorithm tiny{.name = "tiny",
                            .summary = "Gives each thread block whole results.",
                            .knobs = knobs,
                            .estimate = estimate,
                            .generate = generate,
                            .phrases = {gpu::tile_phrase}};

}  // namespace tilesmith::gemm
