#include "generators/loops/task_grid.h"

#include "generators/halide/markers.h"

namespace tilesmith {

namespace {

// The larger shares are spread evenly, since each thread takes a run of adjacent tasks.
Share share(KernelBuilder& kernel, const Expr& units, const Expr& parts, const Expr& part) {
  const Expr each = kernel.once(units / parts);
  const Expr spare = kernel.once(units % parts);
  // In sixteen bits of fraction, so that no task divides. The last parts take what that leaves over.
  const Expr rate =
      kernel.once(Halide::cast<int>(Halide::cast<int64_t>(spare) * 65536 / Halide::cast<int64_t>(parts)));
  const auto first = [&](const Expr& own) {
    return own * each + max(Halide::cast<int>(Halide::cast<int64_t>(own) * rate >> 16), spare - (parts - own));
  };
  return {sealed(first(part)), sealed(first(part + 1) - first(part)), kernel.once(ceil_div(units, parts))};
}

std::pair<Expr, Expr> count_parts(KernelBuilder& kernel, const GridAxis& first, const GridAxis& second,
                                  const Expr& threads) {
  const auto fewest = [&](const GridAxis& axis) {
    return kernel.once(ceil_div(kernel.once(axis.units), axis.most_per_task));
  };
  if (known(threads) == 1) return {fewest(first), fewest(second)};
  const Expr parts = kernel.once(min(first.units, round_up(fewest(first), threads)));
  return {parts, min(second.units, max(fewest(second), threads / parts))};
}

}  // namespace

Share elements_of(const Share& share, int unit, const Expr& extent) {
  return {share.first * unit, sealed(min(share.count * unit, extent - share.first * unit)), share.most * unit};
}

ItemRuns::ItemRuns(KernelBuilder& kernel, const Expr& items, const Expr& threads)
    : items(items),
      length(kernel.once(ceil_div(items, select(threads > 1, 4 * threads, 1)))),
      count(kernel.once(ceil_div(items, length))) {}

Loops ItemRuns::loops(const Expr& run) const {
  return {{{batch_item, length}}, {batch_item < sealed(items - run * length)}};
}

TaskGrid::TaskGrid(KernelBuilder& kernel, std::string_view split, const GridAxis& row_axis,
                   const GridAxis& column_axis, const Expr& batch, const Expr& threads,
                   const Expr& has_more_rows) {
  const Expr by_rows = split == "longer" ? has_more_rows : truth(split == "rows");
  const Expr threads_per_item = known(threads) == 1 ? threads : kernel.once(ceil_div(threads, batch));
  const auto rows_first = count_parts(kernel, row_axis, column_axis, threads_per_item);
  const auto columns_first = count_parts(kernel, column_axis, row_axis, threads_per_item);
  const Expr row_parts = kernel.once(select(by_rows, rows_first.first, columns_first.second));
  const Expr column_parts = kernel.once(select(by_rows, rows_first.second, columns_first.first));

  loop = {task, kernel.once(batch * row_parts * column_parts), Run::parallel};
  item = known(batch) == 1 ? Expr(0) : sealed(task / kernel.once(row_parts * column_parts));
  rows = share(kernel, row_axis.units, row_parts, task / column_parts % row_parts);
  columns = share(kernel, column_axis.units, column_parts, task % column_parts);
}

}  // namespace tilesmith
