// The loops of a blocked product, and what each of them covers.
#pragma once

#include "generators/matmul/depth_blocks.h"
#include "generators/matmul/product.h"
#include "generators/matmul/tile_store.h"

namespace tilesmith {

inline const Var row_block("row_block");

struct Blocking {
  Blocking(KernelBuilder& kernel, const Schedule& schedule, const Product& product);

  [[nodiscard]] const Nest& nest() const { return destination.nest(); }
  [[nodiscard]] Expr strips_left() const { return grid.rows.count - row_block * block_strips; }
  [[nodiscard]] Expr first_block_row() const { return (grid.rows.first + row_block * block_strips) * tile.mr; }
  [[nodiscard]] Expr first_block_column() const { return grid.columns.first * tile.nr(); }
  [[nodiscard]] Expr first_row() const { return first_block_row() + strip * tile.mr; }
  [[nodiscard]] Expr first_column() const { return first_block_column() + panel * tile.nr(); }
  [[nodiscard]] Expr rows_here() const {
    return min(min(block_strips, strips_left()) * tile.mr, product.rows - first_block_row());
  }
  // The register tile's place in the task's block.
  [[nodiscard]] Offset offset() const {
    return {(row_block * block_strips + strip) * tile.mr + row, panel * tile.nr() + column_in(tile)};
  }
  // `k` counts within the depth block. Halide must be shown that the block starts a run of components.
  [[nodiscard]] Site site(const Expr& index, const Expr& k, const Expr& valid = truth(true),
                          int lanes = 0) const {
    return {index, depth.first() / product.components * product.components + k, item, valid, lanes};
  }
  // For a vector along the depth.
  [[nodiscard]] Site site_along(const Expr& index, const Expr& k, int lanes) const {
    return site(index, k, below(depth.first() + k, depth.depth, lanes), lanes);
  }

  KernelBuilder& kernel;
  const Product& product;
  TileShape tile;
  int unroll;
  bool has_panels_inside;
  int block_strips;
  int block_panels;
  DepthBlocks depth;
  bool is_staged;
  std::optional<ItemRuns> runs;  // If given, the grid's items are these.
  TaskGrid grid;
  Expr item;
  Destination destination;
};

}  // namespace tilesmith
