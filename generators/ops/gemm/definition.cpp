#include "generators/ops/gemm/definition.h"

namespace tilesmith::gemm {

Result define_result(KernelBuilder& kernel, bool is_swapped) {
  const int components = kernel.components();
  Shape shape{{kernel[n] * components},
              {kernel[m], kernel[ldc] * components},
              {kernel[batch], kernel[stride_c] * components}};
  // The transpose of a dense column is a row in the same memory.
  const bool is_transposed = is_swapped && known(kernel[ldc]) != 1;
  if (is_swapped && !is_transposed)
    std::tie(shape[0], shape[1]) = std::pair(Dimension{kernel[m] * components}, Dimension{1});
  Result result{.out = kernel.output(shape),
                .out_address = kernel.input(Operand::out, shape),
                .view = [=, &kernel] { return kernel.view_of_output(shape); },
                .at =
                    [=](const Cell& cell) {
                      return is_transposed ? std::vector{cell.row, cell.column, cell.item}
                                           : std::vector{cell.column, cell.row, cell.item};
                    },
                .is_transposed = is_transposed,
                .alpha = kernel.alpha(),
                .beta = known(kernel[beta_kind]) == beta_one ? Scalar{} : kernel.beta(),
                .reads_out = kernel[beta_kind] != int{beta_zero}};
  if (!may_have_epilogue(kernel)) return result;

  result.epilogue.emplace(kernel, shape);
  const Expr axis = kernel[bias_axis];
  const BiasAxis down = is_swapped ? along_n : along_m;
  const BiasAxis across = is_swapped ? along_m : along_n;
  const Array bias = kernel.input(address_or_out(axis != int{no_bias}, Operand::bias),
                                  {{max(kernel[m], kernel[n]) * components}}, kernel.type_of(Operand::bias));
  result.bias = [=](const Cell& cell) {
    const auto along = [&](BiasAxis own, const Expr& index) {
      const Expr first = first_lane(index);
      return load_or_zero(axis == int{own}, bias({select(axis == int{own}, first, 0) + (index - first)}));
    };
    const Expr of_row = components == 1 ? along(down, cell.row)
                                        : alternating(along(down, 2 * cell.row), along(down, 2 * cell.row + 1));
    return of_row + along(across, cell.column);
  };
  return result;
}

Product define_product(KernelBuilder& kernel, Reading a, Reading b, bool is_swapped) {
  const auto [left, right] = define_factors(kernel, a, b, is_swapped);
  return {.rows = kernel[is_swapped ? n : m],
          .columns = kernel[is_swapped ? m : n] * kernel.components(),
          .depth = kernel[k] * kernel.components(),
          .batch = kernel[batch],
          .left = left,
          .right = right,
          .result = define_result(kernel, is_swapped),
          .components = kernel.components()};
}

}  // namespace tilesmith::gemm
