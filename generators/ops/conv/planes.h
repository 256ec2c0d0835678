// A copy of a part of one NCHW channel, with its padding written out and a plane for each phase of the stride.
// For any tap, the pixels of an output row are adjacent there.
#pragma once

#include "generators/ops/conv/layer.h"

namespace tilesmith::conv {

class Planes {
 public:
  // For this many rows and columns of the output, which are read in vectors of `lanes`. The pitch is a multiple
  // of `alignment`.
  Planes(KernelBuilder& kernel, const Expr& rows, const Expr& columns, int lanes, int alignment = 1);

  // Where a tap finds its pixel for the first output. Later rows' follow `pitch` apart.
  [[nodiscard]] Expr start_of(const Expr& tap_x, const Expr& tap_y) const;

  struct Source {
    Expr item, channel;
    Expr first_x = 0, first_y = 0;  // Of the output.
  };
  // Fills `size` floats of `target` from `first` on, in each iteration of `outer`.
  void fill(const Layer& layer, const Source& source, const Array& target, const Expr& first,
            const Loops& outer) const;

  Expr pitch;
  Expr margin;  // Its excess over the columns.
  Expr size;

 private:
  const KernelBuilder& kernel_;
  int lanes_;
  Expr phases_w_, phases_h_;
  Expr height_;
  Expr plane_size_;
};

// The floats that the planes of one channel take, for this many outputs.
double planes_size(const Key& key, int rows, int columns);

}  // namespace tilesmith::conv
