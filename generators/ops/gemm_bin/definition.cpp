#include "generators/ops/gemm_bin/definition.h"

#include "generators/loops/fold.h"

namespace tilesmith::gemm_bin {
namespace {

bool is_constant(const KernelBuilder& kernel) { return kernel.fixed(constant) == gemm::constant_a; }

}  // namespace

Signs::Signs(KernelBuilder& kernel, int bits)
    : bits_(bits),
      depth_(kernel[k]),
      bytes_(kernel.input(address_of(is_constant(kernel) ? Operand::weights : Operand::x),
                          {{kernel[k]}, {kernel[m], kernel[lda]}}, Halide::UInt(8))) {
  if (!is_constant(kernel)) return;
  const Var index("index");
  const Var line("line");
  const auto [written, read] =
      kernel.packed_weights({{ceil_div(kernel[k], bits)}, {kernel[m]}}, Halide::UInt(32));
  const Nest nest(written, {{{index, ceil_div(kernel[k], bits)}, {line, kernel[m]}}});
  nest.store({}, {index, line}, word(nest, line, index));
  packed_ = read;
}

// Not a comparison: Halide would turn its mask into an `and`, through which LLVM lets the unread lanes spoil
// the rest.
Expr Signs::bit(const Expr& row, const Expr& term, const Expr& valid) const {
  return Halide::cast<uint32_t>(min(load_or_zero(valid, bytes_({term, row})), 1));
}

Expr Signs::word(const Nest& nest, const Expr& row, const Expr& index) const {
  const Expr term = index * bits_ + lane;
  return folded_lanes(nest, 32, bit(row, term, term < depth_) << Halide::cast<uint32_t>(lane), Fold::sum);
}

Product define_product(KernelBuilder& kernel) {
  const Array b =
      kernel.input(is_constant(kernel) ? Operand::x : Operand::y, {{kernel[n]}, {kernel[k], kernel[ldb]}});
  const Shape out{{kernel[n]}, {kernel[m], kernel[ldc]}};
  return {
      .rows = kernel[m],
      .columns = kernel[n],
      .depth = kernel[k],
      .batch = 1,
      .right = {.read =
                    [=](const Site& site) { return load_or_zero(site.valid, b({site.index, site.depth})); }},
      .result = {.out = kernel.output(out),
                 .view = [=, &kernel] { return kernel.view_of_output(out); },
                 .at = [](const Cell& cell) { return std::vector{cell.column, cell.row}; },
                 .beta = {},
                 .reads_out = truth(true)}};
}

}  // namespace tilesmith::gemm_bin
