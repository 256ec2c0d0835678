#include "generators/loops/fold.h"

namespace tilesmith {
namespace {

using Halide::reinterpret;

std::vector<Expr> variables_of(const std::vector<Loop>& shape) {
  std::vector<Expr> variables;
  variables.reserve(shape.size());
  for (const Loop& loop : shape) variables.emplace_back(loop.var);
  return variables;
}

// Floats as unsigned integers in the same order, from minus infinity at zero. Every NaN lies above infinity,
// whereas a maximum of floats may drop one.
const Expr sign_bit{0x80000000U};
const Expr negative_nans{0x7FFFFFU};

Expr to_rank(const Expr& value) {
  return (reinterpret<uint32_t>(value) ^
          (reinterpret<uint32_t>(reinterpret<int32_t>(value) >> 31) | sign_bit)) -
         negative_nans;
}

Expr from_rank(const Expr& rank) {
  const Expr flipped = rank + negative_nans;
  return reinterpret<float>(flipped ^ (reinterpret<uint32_t>(~reinterpret<int32_t>(flipped) >> 31) | sign_bit));
}

}  // namespace

Expr folded(const Nest& nest, const std::vector<Loop>& shape, const Loops& depth, const Expr& term, Fold fold) {
  const Array totals = nest.local("folded", shape, zero_like(term));
  const std::vector<Expr> at = variables_of(shape);
  Expr total = totals(at);
  Nest(totals, depth).store({shape}, at, fold == Fold::sum ? total + term : max(total, term));
  return total;
}

Expr maximum_of(const Nest& nest, const std::vector<Loop>& shape, const Loops& depth, const Expr& term) {
  return from_rank(folded(nest, shape, depth, to_rank(term), Fold::largest));
}

Expr sum_in_blocks(const Nest& nest, const std::vector<Loop>& shape, const Loops& block, const Loops& blocks,
                   const Expr& term) {
  const Array sums = nest.local("sums", shape, zero_like(term));
  const std::vector<Expr> at = variables_of(shape);
  const Nest each(sums, blocks);
  each.store({shape}, at, sums(at) + folded(each, shape, block, term, Fold::sum));
  return sums(at);
}

}  // namespace tilesmith
