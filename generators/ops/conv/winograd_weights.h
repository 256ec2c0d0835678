// The filters' transforms: packed once, and streamed to the multiplications.
#pragma once

#include "generators/matmul/depth_blocks.h"
#include "generators/matmul/paired_sums.h"
#include "generators/ops/conv/winograd_tiles.h"

namespace tilesmith::conv {

class WinogradWeights {
 public:
  WinogradWeights(KernelBuilder& kernel, const Layer& layer, const Schedule& schedule,
                  const WinogradTiles& tiles);

  // The register tile's operand at the point (point_x, point_y), in the loops of `nest`, which has `depth`'s.
  // Only its term is defined unless the schedule has paired sums. Then the weights are packed at the size of
  // the transform of an image of magnitude one, and their excess is that of the whole depth.
  [[nodiscard]] PairedOperand operand(const Nest& nest, const DepthBlocks& depth, const Expr& own_panel) const;

  // The weights of one point and panel.
  struct Chunk {
    Expr point_x, point_y, panel;
  };
  // The register tiles that read one chunk share the prefetch of the `next`. This one is `turn` of `turns`.
  [[nodiscard]] std::vector<Prefetch> prefetches(const Chunk& next, const DepthBlocks& depth, const Expr& turn,
                                                 const Expr& turns, int fewest_turns) const;

 private:
  using FilterScale = std::function<Expr(const Expr& filter)>;
  void pack(const Layer& layer, const Array& packed, const FilterScale& scale) const;
  void pack_for_pairs(const Layer& layer, const Array& packed);

  KernelBuilder& kernel_;
  const WinogradTiles& tiles_;
  TileShape tile_;
  int unroll_;
  bool is_half_;
  // Memory delivers several runs at once faster than one. Half weights have a stream for each tap, and whole
  // ones may deal their channels out in turn.
  int streams_;
  Array packed_;  // (filter in its panel, channel in its stream, point_x, point_y, panel, group, stream)
  std::optional<Array> corrections_;  // (filter in its panel, magnitude or excess, point_x, point_y, panel)
};

}  // namespace tilesmith::conv
