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

Product define_product(KernelBuilder& kernel) {
  Key form{};
  form[trans] = kernel.fixed(trans);
  return {.rows = kernel[m],
          .columns = kernel[n],
          .depth = kernel[k],
          .batch = kernel[batch],
          .left = matrix(kernel, Operand::x, m, lda, stride_a, !transposes_a(form)),
          .right = matrix(kernel, Operand::y, n, ldb, stride_b, transposes_b(form)),
          .out = kernel.output({{kernel[n]}, {kernel[m], kernel[ldc]}, {kernel[batch], kernel[stride_c]}}),
          .at = [](const Expr& y, const Expr& x, const Expr& item) { return std::vector{x, y, item}; },
          .alpha = kernel.alpha(),
          .beta = kernel.beta(),
          .reads_out = kernel[beta_kind] != int{beta_zero}};
}

}  // namespace tilesmith::gemm
