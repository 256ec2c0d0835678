// Finds the tiles that Winograd would get wrong.
//
// Each output of a tile takes a rounding error from all of the tile's pixels, even those outside its window. So
// the guard compares energies, which are sums of squares over pixels and channels: the whole tile's, and that
// of each core, the pixels that a few adjacent windows have in common. A tile is uneven if some core has too
// small a part, as beside an outlier or on a patch of zeros, or if an energy is not a normal number.
#pragma once

#include "generators/ops/conv/winograd_tiles.h"

namespace tilesmith::conv {

// Those of a task's block.
struct UnevenTiles {
  Array flags;
  Expr count;

  [[nodiscard]] Expr has(const Expr& tile) const { return flags({tile}) != 0; }
};

class WinogradGuard {
 public:
  // `outer` has the task's loop.
  WinogradGuard(KernelBuilder& kernel, const Layer& layer, const WinogradTiles& tiles, const Nest& outer);

  // Whether a few of the task's pixels are all fills. Its tiles then count as uneven, and need no transform.
  [[nodiscard]] Expr looks_masked() const { return fills_({0}) == probes; }

  // The input transform carries the guard's sums along, in further rows of its arrays. Going down a column,
  // there is an energy for each core and one for the whole.
  [[nodiscard]] int column_energies() const { return static_cast<int>(down_.size()) + 1; }
  [[nodiscard]] Expr column_energy(const Expr& index, const WinogradTransform::Line& pixel) const;

  // Going across, those become margins: vectors whose lanes add up to a negative number if the tile is uneven.
  [[nodiscard]] int margins() const { return static_cast<int>(down_.size() * across_.size()) + 1; }
  [[nodiscard]] int margin_rows() const { return (margins() - 1) / tiles_.across.transform.points() + 1; }
  [[nodiscard]] std::vector<Expr> margin_at(const Expr& index, const Expr& tile) const;

  // Of the current tile of `nest`, over the `chunks` vectors of channels that `half` has from `first_channel`.
  [[nodiscard]] Expr margin(const Expr& index, const Nest& nest, const HalfTile& half,
                            const Expr& first_channel, const Expr& chunks) const;

  [[nodiscard]] UnevenTiles find_uneven(const Nest& outer, const Array& transformed) const;

 private:
  static constexpr int probes = 3;

  // Along one axis: the first output whose window has it, and its points.
  struct Core {
    int output, first, end;
  };
  static std::vector<Core> cores_along(const WinogradAxis& axis);

  KernelBuilder& kernel_;
  const WinogradTiles& tiles_;
  std::vector<Core> down_, across_;
  Array importance_;  // (channel of any phase, in a core or in the whole, group)
  Array fills_;
};

}  // namespace tilesmith::conv
