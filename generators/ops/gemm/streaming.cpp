// A few rows times a large matrix that lies across the depth, or with `swap`, a few columns. That matrix is
// read once and in place, a few long rows at a time, while the sums stay in the first-level cache.
#include <fmt/format.h>

#include "generators/cost/tile_shape.h"
#include "generators/matmul/prefetch.h"
#include "generators/ops/algorithm.h"
#include "generators/ops/gemm/form.h"

namespace tilesmith::gemm {
namespace {

constexpr int most_rows = 24;

Schedule with_blocks(const Schedule& schedule) {
  return completed(schedule, fmt::format("mc={} order=strips_inside pack=none split=columns", 2 * most_rows));
}

std::vector<Knob> knobs(const Key& key, const Machine& machine) {
  const bool swaps = key[n] < key[m];
  const Matrix& large = swaps ? matrix_a : matrix_b;
  const int rows = std::min(key[m], key[n]);
  const int64_t columns = int64_t{key[large.extent]} * reals_per_element(key);
  if (rows > most_rows || columns < 64 || lies_along_depth(key, large) || key[constant] == large.name ||
      (swaps && is_complex(key) && (key[ldc] != 1 || has_epilogue(key))))
    return {};
  const auto depth = static_cast<int64_t>(size_of(key).depth);
  std::vector<Knob> knobs = tile_knobs(machine, rows, columns, depth);
  knobs.push_back(block_knob("kc", {4, 8, 16, 32, 64}, depth));
  knobs.push_back(block_knob("nc", {256, 512, 1024, 2048, 4096}, columns + 96));
  knobs.push_back({"prefetch", {"none", "right"}});
  knobs.push_back({"swap", {swaps ? "yes" : "no"}});
  return knobs;
}

// The hardware follows a dozen streams or so, if they are long.
std::optional<double> estimate(const Key& key, const Machine& machine, const Schedule& schedule) {
  const auto [rows, columns, depth, items] = Form(key, with_blocks(schedule)).size;
  const double kc = knob_number(schedule, "kc");
  const double nc = std::min<double>(columns, knob_number(schedule, "nc"));
  const bool fetches_ahead = is_prefetched(knob_text(schedule, "prefetch"), "right") &&
                             kc <= most_terms_fetched_ahead && depth * columns > 1 << 22;
  const double waiting = stall_cycles(machine, depth * columns, depth * columns) *
                         (fetches_ahead ? 0.5 : 0.7 + kc / 128 + 64 / nc);
  return items * (product_cycles(machine, schedule, rows, columns, depth, blocks_of(depth, kc)) + waiting +
                  stall_cycles(machine, 8 * rows * columns * depth / kc, rows * nc));
}

void generate(KernelBuilder& kernel, const Schedule& own) {
  const Schedule schedule = with_blocks(own);
  generate_blocked_product(kernel, schedule, blocked_product(kernel, schedule));
}

}  // namespace

extern const Algorithm streaming{
    .name = "streaming",
    .summary = "Reads the large matrix once, a few long rows at a time, while the sums stay in cache.",
    .knobs = knobs,
    .estimate = estimate,
    .generate = generate,
    .weight_layout = [](const Key& key, const Schedule& schedule) {
      return blocked_weight_layout(key, with_blocks(schedule));
    }};

}  // namespace tilesmith::gemm
