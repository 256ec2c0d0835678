#include "generators/loops/fold.h"

namespace tilesmith {

Expr folded(const Nest& nest, const std::vector<Loop>& shape, const Loops& depth, const Expr& term, Fold fold) {
  const Array totals = nest.local("folded", shape, zero_like(term));
  std::vector<Expr> at;
  at.reserve(shape.size());
  for (const Loop& loop : shape) at.emplace_back(loop.var);
  Expr total = totals(at);
  Nest(totals, depth).store({shape}, at, fold == Fold::sum ? total + term : max(total, term));
  return total;
}

}  // namespace tilesmith
