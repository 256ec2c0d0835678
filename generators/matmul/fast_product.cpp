#include "generators/matmul/fast_product.h"

#include "generators/matmul/paired_sums.h"
#include "generators/matmul/split_k.h"
#include "generators/matmul/strassen.h"

namespace tilesmith {
namespace {

constexpr double smallest_block = 8;

ProductSize block_size(const ProductSize& size, int levels, int lanes, int unroll) {
  const double blocks = 1 << levels;
  const double columns = levels == 0 ? size.columns : blocks_of(size.columns, blocks * lanes) * lanes;
  const double terms = levels == 0 ? unroll : lanes;
  return {blocks_of(size.rows, blocks), columns, blocks_of(size.depth, blocks * terms) * terms,
          size.batch * std::pow(7, levels)};
}

}  // namespace

std::vector<Knob> fast_product_knobs(const Machine& machine, const ProductSize& size, std::vector<int> levels) {
  std::erase_if(levels, [&](int count) {
    return std::min({size.rows, size.columns, size.depth}) < smallest_block * (1 << count);
  });
  if (levels.empty()) return {};
  std::vector<Knob> knobs = blocked_product_knobs(machine, size);
  for (Knob& knob : knobs) {
    if (knob.name == "mc") knob.values.insert(knob.values.begin(), "12");
    if (knob.name == "order") knob.is_major = false;
    if (knob.name == "prefetch") knob.values = {"all", "both", "right", "none"};
  }
  add_paired_knobs(machine, levels.back() > 0, knobs);
  knobs.push_back(numeric_knob("levels", levels));
  knobs.back().is_major = true;
  return knobs;
}

std::optional<double> fast_product_cycles(const Machine& machine, const Schedule& schedule,
                                          const ProductSize& size, const PackingCycles& packing) {
  const int levels = knob_number(schedule, "levels");
  const bool is_paired = paired_rows(schedule) > 0;
  if (!can_pair(machine, schedule) || (levels == 0 && !is_paired)) return std::nullopt;
  const ProductSize block = block_size(size, levels, machine.lanes(), knob_number(schedule, "unroll"));
  // A round involves this many blocks of each matrix, on average. Paired sums read each twice.
  const double blocks = std::pow(12.0 / 7, levels);
  const double passes = is_paired ? 2 : 1;
  const double column_blocks = blocks_of(block.columns, knob_number(schedule, "nc"));
  const double stores = block.rows * block.columns * blocks_of(block.depth, knob_number(schedule, "kc"));
  const double moved = block.depth * (block.rows * column_blocks + block.columns) + 2 * stores;
  const double whole = size.depth * (size.rows + size.columns) + size.rows * size.columns;
  // Blocks come a short run at a time, which takes several times as long as a stream.
  const double exposed = knob_text(schedule, "prefetch") == "all" ? 6 : 7;
  return blocked_product_cycles(machine, schedule, block,
                                {packing.left * blocks * passes, packing.right * blocks * passes}) +
         block.batch * (blocks - 1) *
             (1.5 * stores / machine.lanes() + exposed * stall_cycles(machine, moved, whole));
}

void generate_fast_product(KernelBuilder& kernel, const Schedule& schedule, const Product& product) {
  const int levels = knob_number(schedule, "levels");
  const int unroll = knob_number(schedule, "unroll");
  const BlockMultiples multiples{kernel.lanes(), levels == 0 ? unroll : std::max(kernel.lanes(), unroll)};
  const auto generate = [&](const Product& plain) {
    generate_blocked_product(kernel, schedule, with_strassen(kernel, plain, levels, multiples));
  };
  // Strassen's sums are whole only after the last round.
  if (levels > 0 && (product.result.epilogue || product.result.is_transposed)) {
    generate_split_k(kernel, product, 1, 1, generate);
  } else {
    generate(product);
  }
}

}  // namespace tilesmith
