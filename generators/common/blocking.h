// The loops of a blocked product, and what each of them covers.
#pragma once

#include "generators/common/depth_blocks.h"
#include "generators/common/destination.h"
#include "generators/common/product.h"

namespace tilesmith {

inline const Var row_block("row_block");

struct Blocking {
  Blocking(KernelBuilder& kernel, const Schedule& schedule, const Product& product);

  [[nodiscard]] const Nest& nest() const { return destination.nest(); }
  [[nodiscard]] Expr strips_left() const { return grid.rows.count - row_block * block_strips; }
  [[nodiscard]] Expr first_block_row() const {
    return (grid.rows.first + row_block * block_strips) * tile.rows;
  }
  [[nodiscard]] Expr first_block_column() const { return grid.columns.first * tile.columns(); }
  [[nodiscard]] Expr first_row() const { return first_block_row() + strip * tile.rows; }
  [[nodiscard]] Expr first_column() const { return first_block_column() + panel * tile.columns(); }
  [[nodiscard]] Expr rows_here() const {
    return min(min(block_strips, strips_left()) * tile.rows, product.rows - first_block_row());
  }
  // The register tile's place in the task's block.
  [[nodiscard]] Offset offset() const {
    return {(row_block * block_strips + strip) * tile.rows + row, panel * tile.columns() + column_in(tile)};
  }
  // `k` counts within the depth block. Halide must be shown that the block starts a run of parts.
  [[nodiscard]] Site site(const Expr& index, const Expr& k, const Expr& valid = Halide::Internal::const_true(),
                          int lanes = 0) const {
    return {index, depth.first() / product.parts * product.parts + k, item, valid, lanes};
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
  Expr task_items;  // If given, a task takes this many of the batch.
  TaskGrid grid;
  Expr item;
  Destination destination;
};

}  // namespace tilesmith
