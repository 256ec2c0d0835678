#include "generators/ops/pixelwise.h"

#include "generators/cost/tile_shape.h"
#include "generators/epilogue/epilogue.h"
#include "generators/halide/markers.h"

namespace tilesmith::images {

std::vector<Knob> pixelwise_knobs(const Key& key, const Machine& machine) {
  std::vector<int> lanes{machine.lanes()};
  for (const int fewer : {8, 4, 1}) {
    if (fewer < machine.lanes() && key[c] % machine.lanes() != 0) lanes.push_back(fewer);
  }
  return {numeric_knob("lanes", lanes)};
}

std::optional<double> pixelwise_estimate(const Key& key, const Machine& /*machine*/, const Schedule& schedule) {
  return flops_of(key) / key[c] * blocks_of(key[c], knob_number(schedule, "lanes"));
}

Array input_of(KernelBuilder& kernel) {
  return kernel.input(Operand::x, {{kernel[c]}, {kernel[w]}, {kernel[h]}, {kernel[batch]}});
}

Shape output_shape(const KernelBuilder& kernel) {
  return {{kernel[c]}, {kernel[out_w]}, {kernel[out_h]}, {kernel[batch]}};
}

TaskGrid share_rows(KernelBuilder& kernel, const Expr& columns, const Expr& reads) {
  constexpr int multiply_adds_per_read = 8;
  const Expr threads = kernel.threads_for(
      {kernel[batch], kernel[out_h], kernel[out_w], kernel[c], reads, multiply_adds_per_read});
  return {kernel, "rows", {kernel[out_h], max_size}, {columns, max_size}, kernel[batch], threads};
}

void store_each_output(KernelBuilder& kernel, const Schedule& schedule,
                       const std::function<Expr(const Place&)>& value) {
  const int lanes = knob_number(schedule, "lanes");
  const Epilogue epilogue(kernel, output_shape(kernel));
  const TaskGrid grid = share_rows(kernel, kernel[out_w], 2);
  const Var pixel("pixel");

  // Only a pixel's last vector takes a mask, which is slow.
  Loops loops{{{lane, lanes, Run::vectorized}}};
  const Expr is_ragged = simplified(kernel[c] % lanes != 0);
  const Expr is_full = !branch("is_last", is_ragged && (vec + 1) * lanes > kernel[c], loops);
  const Expr channel = vec * lanes + lane;
  const Place place{channel, grid.columns.first + pixel, grid.rows.first + row, grid.item};
  loops = loops + Loops{{{vec, ceil_div(kernel[c], lanes)}, {pixel, grid.columns.most}},
                        {pixel < grid.columns.count, is_full || channel < kernel[c]}};

  const std::vector at{place.channel, place.x, place.y, place.item};
  const Expr finished = epilogue(value(place), at, loops);
  Nest(kernel.output(output_shape(kernel)), {{{row, grid.rows.most}, grid.loop}, {row < grid.rows.count}})
      .store(loops, at, finished);
}

}  // namespace tilesmith::images
