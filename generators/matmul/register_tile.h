// The register tile: the innermost loops of every product.
#pragma once

#include "generators/cost/tile_shape.h"
#include "generators/halide/markers.h"
#include "generators/loops/kernel_builder.h"

namespace tilesmith {

// A tile's position along one axis of the whole result.
struct TileEdge {
  Expr first;
  Expr extent;
};

// A tile has `most` units of `unit` elements, and fewer at the edge. Each size gets its own inner loop.
std::vector<Case> variants(const TileEdge& edge, int most, int unit);

// target(at) = scale * (the sum of `term` over `depth`) + (adds ? keep * target(at) : 0)
struct MicroKernel {
  TileShape shape;
  TileEdge rows;
  TileEdge columns;
  Loops depth;
  // In terms of row, vec and lane. No row past the edge is evaluated, but the last vector's spare lanes are.
  Expr term;
  // Each sum is kept in this many parts, which do not wait for each other. `chain` says which takes the term.
  int chains = 1;
  Expr chain = 0;
  std::vector<Expr> at;
  Expr adds = truth(false);  // Where false, the target is not read.
  Scalar scale;
  Scalar keep;
  // If given, the tile reads all of the target through this view before it stores any.
  std::optional<Array> view;
  bool is_short = false;  // So few terms that a `scale` of one deserves a store of its own.
  // If given, this is done to the sum first.
  std::function<Expr(const Expr& sum)> corrected;
  Loops copies;  // Of the store.
  // If given, this is done to the value where `is_last`. It may branch the loops of the store.
  std::function<Expr(const Expr& value, Loops& loops)> after_epilogue;
  Expr is_last = truth(true);
  // Elements to prefetch at each step of the sum, so that later work finds them in cache.
  std::vector<Prefetch> prefetches;
  // And before the sum, and at each store of the tile.
  std::vector<Prefetch> prefetches_at_start;
  std::vector<Prefetch> prefetches_at_end;
  // If given, `special_term` stands for `term` where `is_special` holds.
  Expr is_special = truth(false);
  Expr special_term;
  // If given, more terms follow, in loops of their own.
  struct Rest {
    Loops depth;
    Expr term;
    Expr special_term;
    Expr k;  // The index of the term, for whoever adds prefetches.
    std::vector<Prefetch> prefetches;
  };
  std::optional<Rest> rest;
  bool has_only_rest_at_edges = false;  // That spares a generic kernel most of its unrolled loops.
};

// In a term: how many vectors the tile has here. Only the last can pass the edge.
inline const Var tile_width("tile_width");

inline Expr column_in(const TileShape& shape) { return vec * shape.lanes + lane; }

// Whether the tile has all its rows and vectors here.
Expr is_whole_tile(const MicroKernel& sum);

// Computes one tile in each iteration of `nest`. Its sums are at (lane, vec, row), and zero past the edges.
Array accumulate(const Nest& nest, const MicroKernel& sum);
// And stores it.
void store_tile(const Nest& nest, const MicroKernel& sum);

}  // namespace tilesmith
