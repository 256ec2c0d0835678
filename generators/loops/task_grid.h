// Shares a result's strips of rows and panels of columns among parallel tasks.
#pragma once

#include "generators/loops/kernel_builder.h"

namespace tilesmith {

inline const Var strip("strip");  // One tile's rows, counted within a task.
inline const Var panel("panel");  // One tile's columns, counted within a task.

struct GridAxis {
  Expr units;
  Expr most_per_task;
};

// The current task's units along one axis. Tasks differ by one unit at most.
struct Share {
  Expr first;
  Expr count;
  Expr most;  // The largest count of any task.
};

// The same share, counted in the elements of an axis whose units have `unit` each.
Share elements_of(const Share& share, int unit, const Expr& extent);

// `total` in nearly equal shares of at most `most`.
struct EvenShares {
  EvenShares(KernelBuilder& kernel, const Expr& whole, const Expr& most)
      : total(kernel.once(whole)),
        size(kernel.once(even_share(total, most))),
        count(kernel.once(ceil_div(total, size))) {}

  [[nodiscard]] Share operator[](const Expr& index) const {
    return {index * size, min(size, total - index * size), size};
  }

  Expr total, size, count;
};

inline const Var batch_item("item");  // Counted within a run.

// Starting a task takes longer than a small item of a batch, so each takes a run of whole ones.
struct ItemRuns {
  ItemRuns(KernelBuilder& kernel, const Expr& items, const Expr& threads);

  // Over the items of one run.
  [[nodiscard]] Loops loops(const Expr& run) const;
  [[nodiscard]] Expr item(const Expr& run) const { return sealed(run * length) + batch_item; }

  Expr items, length, count;
};

struct TaskGrid {
  // Cuts further than the axes demand, starting where `split`, a value of that knob, says, until each thread
  // has equal work.
  TaskGrid(KernelBuilder& kernel, std::string_view split, const GridAxis& row_axis, const GridAxis& column_axis,
           const Expr& batch, const Expr& threads, const Expr& has_more_rows = truth(true));

  Loop loop;
  Expr item;  // Of the batch.
  Share rows;
  Share columns;
};

}  // namespace tilesmith
