#include "generators/matmul/interleave.h"

namespace tilesmith {
namespace {

Site at_term(Site site, const Expr& term) {
  site.depth = term;
  return site;
}

// A vector along the depth takes two vectors of terms.
Expr pairs_along(const Factor& factor, const Expr& depth, const Site& site) {
  const auto vector = [&](int which) {
    Site own = at_term(site, first_lane(site.depth) * 2 + which * site.lanes + lane);
    own.valid = below(own.depth, depth, 2 * site.lanes);
    return only_if(own.valid, factor.read(own));
  };
  const auto members = [&](int which) {
    std::vector<int> picks(site.lanes);
    for (int i = 0; i < site.lanes; ++i) picks[i] = 2 * i + which;
    return shuffled(vector(0), vector(1), picks);
  };
  return bf16_pair(members(0), members(1));
}

Expr pairs_across(const Factor& factor, const Expr& depth, const Site& site) {
  const Expr first = 2 * site.depth;
  const Expr has_second = below(first + 1, depth, 2);
  return bf16_pair(factor.read(at_term(site, first)),
                   only_if(has_second, factor.read(at_term(site, select(has_second, first + 1, first)))));
}

}  // namespace

Factor interleaved(const Factor& factor, const Expr& depth, int kr) {
  if (factor.kr == kr) return factor;
  const bool is_along = factor.contiguous == Contiguous::depth;
  Factor pairs = factor;
  pairs.kr = kr;
  pairs.read = [=](const Site& site) {
    return (is_along && site.lanes > 1 ? pairs_along : pairs_across)(factor, depth, site);
  };
  pairs.sources = is_along ? 1 : kr;
  pairs.source = [=](const Site& site, const Expr& which) {
    return factor.stored(at_term(site, kr * site.depth + which), 0);
  };
  return pairs;
}

Product interleaved(Product product, int kr) {
  product.left = interleaved(product.left, product.depth, kr);
  product.right = interleaved(product.right, product.depth, kr);
  product.depth = ceil_div(product.depth, kr);
  return product;
}

}  // namespace tilesmith
