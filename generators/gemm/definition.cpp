#include "generators/gemm/definition.h"

namespace tilesmith::gemm {
namespace {

// `extent` is the field of the matrix's size across the depth.
Factor matrix(KernelBuilder& kernel, Operand operand, int extent, int pitch, int stride, bool is_along_depth) {
  const auto stored = kernel.input(operand, {{kernel[is_along_depth ? k : extent]},
                                             {kernel[is_along_depth ? extent : k], kernel[pitch]},
                                             {kernel[batch], kernel[stride]}});
  const auto read = [=](const Site& site) {
    return load_or_zero(site.valid, is_along_depth ? stored({site.depth, site.index, site.item})
                                                   : stored({site.index, site.depth, site.item}));
  };
  return {.read = read,
          .grain = is_along_depth ? Grain::along_depth : Grain::across_depth,
          .lanes = kernel.lanes()};
}

}  // namespace

Result define_result(KernelBuilder& kernel) {
  const Shape shape{{kernel[n]}, {kernel[m], kernel[ldc]}, {kernel[batch], kernel[stride_c]}};
  Result result{.out = kernel.output(shape),
                .at = [](const Cell& cell) { return std::vector{cell.column, cell.row, cell.item}; },
                .beta = kernel.beta(),
                .reads_out = kernel[beta_kind] != int{beta_zero}};
  if (!may_have_ending(kernel)) return result;
  result.ending.emplace(kernel, shape);
  const Expr axis = kernel[bias_axis];
  const Array bias =
      kernel.input(address_or_out(axis != int{no_bias}, Operand::bias), {{max(kernel[m], kernel[n])}});
  result.bias = [=](const Cell& cell) {
    const auto along = [&](BiasAxis own, const Expr& index) {
      const Expr first = first_lane(index);
      return load_or_zero(axis == int{own}, bias({select(axis == int{own}, first, 0) + (index - first)}));
    };
    return along(along_m, cell.row) + along(along_n, cell.column);
  };
  return result;
}

Product define_product(KernelBuilder& kernel) {
  Key form{};
  form[trans] = kernel.fixed(trans);
  return {.rows = kernel[m],
          .columns = kernel[n],
          .depth = kernel[k],
          .batch = kernel[batch],
          .left = matrix(kernel, Operand::x, m, lda, stride_a, !transposes_a(form)),
          .right = matrix(kernel, Operand::y, n, ldb, stride_b, transposes_b(form)),
          .result = define_result(kernel),
          .alpha = kernel.alpha()};
}

}  // namespace tilesmith::gemm
