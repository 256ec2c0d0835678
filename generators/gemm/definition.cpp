#include "generators/gemm/definition.h"

namespace tilesmith::gemm {

Result define_result(KernelBuilder& kernel, bool is_column_as_row) {
  const int parts = kernel.parts();
  Shape shape{{kernel[n] * parts}, {kernel[m], kernel[ldc] * parts}, {kernel[batch], kernel[stride_c] * parts}};
  if (is_column_as_row) std::tie(shape[0], shape[1]) = std::pair(Dimension{kernel[m] * parts}, Dimension{1});
  Result result{.out = kernel.output(shape),
                .out_address = kernel.input(Operand::out, shape),
                .view = [=, &kernel] { return kernel.view_of_output(shape); },
                .at = [](const Cell& cell) { return std::vector{cell.column, cell.row, cell.item}; },
                .alpha = kernel.alpha(),
                .beta = known(kernel[beta_kind]) == beta_one ? Scalar{} : kernel.beta(),
                .reads_out = kernel[beta_kind] != int{beta_zero}};
  if (!may_have_ending(kernel)) return result;
  result.ending.emplace(kernel, shape);
  const Expr axis = kernel[bias_axis];
  const Array bias =
      kernel.input(address_or_out(axis != int{no_bias}, Operand::bias), {{max(kernel[m], kernel[n]) * parts}});
  result.bias = [=](const Cell& cell) {
    const auto along = [&](BiasAxis own, const Expr& index) {
      const Expr first = first_lane(index);
      return load_or_zero(axis == int{own}, bias({select(axis == int{own}, first, 0) + (index - first)}));
    };
    const Expr of_row = parts == 1
                            ? along(along_m, cell.row)
                            : alternating(along(along_m, 2 * cell.row), along(along_m, 2 * cell.row + 1));
    return of_row + along(along_n, cell.column);
  };
  return result;
}

Product define_product(KernelBuilder& kernel, Reading a, Reading b) {
  const auto [left, right] = define_factors(kernel, a, b);
  return {.rows = kernel[m],
          .columns = kernel[n] * kernel.parts(),
          .depth = kernel[k] * kernel.parts(),
          .batch = kernel[batch],
          .left = left,
          .right = right,
          .result = define_result(kernel),
          .parts = kernel.parts()};
}

Product define_column_as_row(KernelBuilder& kernel) {
  const auto [a, b] = define_factors(kernel, {}, {}, true);
  return {.rows = 1,
          .columns = kernel[m] * kernel.parts(),
          .depth = kernel[k] * kernel.parts(),
          .batch = kernel[batch],
          .left = b,
          .right = a,
          .result = define_result(kernel, true),
          .parts = kernel.parts()};
}

}  // namespace tilesmith::gemm
