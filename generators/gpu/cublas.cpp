#include "generators/gpu/cublas.h"

#include "generators/cost/tile_shape.h"
#include "generators/gpu/thread_block.h"
#include "runtime/cuda/cublas.h"

namespace tilesmith::gpu {

std::vector<Knob> cublas_knobs(const Key& /*key*/, const Machine& /*machine*/) {
  Knob choice{.name = "choice", .is_major = true};
  for (int place = 0; place <= cuda::blas_choices; ++place) choice.values.push_back(std::to_string(place));
  return {choice};
}

std::vector<Knob> tf32_knobs(const Key& key, const Machine& machine) {
  return input_type(key) == f32 ? cublas_knobs(key, machine) : std::vector<Knob>();
}

double cublas_cycles(const Schedule& schedule, const ProductSize& size) {
  const double padded = blocks_of(size.rows, 32) * blocks_of(size.columns, 32) * 32 * 32;
  const double cycles =
      1.2 * (launch_overhead_cycles + size.batch * padded * size.depth / multiply_adds_per_cycle);
  return cycles * (1 + 0.04 * knob_number(schedule, "choice")) / (schedule.word == "cublas_tf32" ? 2 : 1);
}

void multiply_with_cublas(KernelBuilder& kernel, const Schedule& schedule, const BlasCall& call,
                          const Scalar& alpha, const Scalar& beta, const Matrix& c, ElementType c_type) {
  const int choice = knob_number(schedule, "choice");
  const auto wide = [](const Expr& part) { return Halide::cast<double>(part.defined() ? part : 0.0F); };
  const auto& [rows, columns, depth, batch, a, b] = call;
  // The members of a cuda::BlasProduct.
  const Expr description = address_of_struct({a.address,
                                              b.address,
                                              c.address,
                                              rows,
                                              columns,
                                              depth,
                                              batch,
                                              Halide::cast<int>(a.operation),
                                              a.pitch,
                                              a.stride,
                                              Halide::cast<int>(b.operation),
                                              b.pitch,
                                              b.stride,
                                              c.pitch,
                                              c.stride,
                                              wide(alpha.real),
                                              wide(alpha.imaginary),
                                              wide(beta.real),
                                              wide(beta.imaginary),
                                              Expr(uint8_t{input_type(kernel.pattern().low)}),
                                              Expr(uint8_t{c_type}),
                                              choice,
                                              static_cast<int>(schedule.word == "cublas_tf32")});
  kernel.call_in_rounds(
      "tilesmith_cublas",
      {description, kernel.device_workspace(Expr(choice == 0 ? 0 : cuda::blas_workspace_bytes))});
}

void multiply_with_epilogue(KernelBuilder& kernel, const Schedule& schedule, const BlasCall& call,
                            const Result& result, const Cell& corner, const Expr& most_sums) {
  const Expr area = kernel.once(call.rows * call.columns);
  const Expr address = kernel.device_workspace(Halide::cast<int64_t>(most_sums) * int{sizeof(float)});
  multiply_with_cublas(kernel, schedule, call, {}, {0.0F}, {address, call.columns, area}, f32);

  const Cell cell{corner.row + element % area / call.columns, corner.column + element % call.columns,
                  corner.item + element / area};
  Loops branches;
  const Expr value = result.finished(kernel.input(address, {{most_sums}})({element}), cell, branches);
  store_elements(result.out, area * call.batch, result.at(cell), value, branches);
}

Round::Round(KernelBuilder& kernel, const Expr& length, const Expr& batch, const Expr& floats,
             const Expr& together) {
  constexpr int most_floats = 1 << 25;
  const Expr fitting = kernel.once(max(most_floats / floats / together, 1));
  along.most = kernel.once(min(length, fitting));
  items.most = kernel.once(select(together > 1, together, clamp(fitting / length, 1, batch)));
  const Expr parts = kernel.once(ceil_div(length, along.most));
  const Expr round = kernel.repeat(parts * ceil_div(batch, items.most));
  along.first = kernel.once(round % parts * along.most);
  items.first = kernel.once(round / parts * items.most);
  along.count = kernel.once(min(along.most, length - along.first));
  items.count = kernel.once(min(items.most, batch - items.first));
}

}  // namespace tilesmith::gpu
