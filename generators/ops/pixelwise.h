// What the operations on each channel of NHWC images share. Their vectors run along the channels.
#pragma once

#include "generators/loops/task_grid.h"
#include "generators/ops/algorithm.h"
#include "runtime/problem/images.h"

namespace tilesmith::images {

std::vector<Knob> pixelwise_knobs(const Key& key, const Machine& machine);
std::optional<double> pixelwise_estimate(const Key& key, const Machine& machine, const Schedule& schedule);

// Both are indexed by (channel, column, row, item).
Array input_of(KernelBuilder& kernel);
Shape output_shape(const KernelBuilder& kernel);

// The threads' shares of the output's rows, and of `columns` units across it. Each output takes `reads`.
TaskGrid share_rows(KernelBuilder& kernel, const Expr& columns, const Expr& reads);

// An element of the output.
struct Place {
  Expr channel, x, y, item;
};

// Defines the output as `value` and then the epilogue.
void store_each_output(KernelBuilder& kernel, const Schedule& schedule,
                       const std::function<Expr(const Place&)>& value);

}  // namespace tilesmith::images
