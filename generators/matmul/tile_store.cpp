#include "generators/matmul/tile_store.h"

namespace tilesmith {
namespace {

// Where one tile spans a row, its last vector reaches into the next. A read there waits for that masked store.
bool may_overlap_rows(const KernelBuilder& kernel, const MicroKernel& sum) {
  const Expr columns = sum.columns.extent;
  return kernel.least(columns) < sum.shape.nr() && known(columns % sum.shape.lanes) != 0;
}

}  // namespace

void store_tile(const KernelBuilder& kernel, const Destination& destination, MicroKernel sum,
                const Offset& offset, const Expr& part, const Expr& parts) {
  const Result& result = destination.result();
  const Cell cell = destination.cell(offset);
  const Expr is_later = known(parts) == 1 ? truth(false) : part > 0;
  sum.at = destination.at(offset);
  sum.adds = is_later;
  if (destination.is_staged()) {
    sum.columns.extent = round_up(sum.columns.extent, sum.shape.lanes);
  } else {
    sum.adds = is_later || result.reads_out;
    sum.scale = result.alpha;
    sum.keep = result.beta.or_one_if(is_later);
    if (result.copies) sum.copies = result.copies(cell);
    if (result.view && may_overlap_rows(kernel, sum) && !is_never(result.reads_out)) sum.view = result.view();
  }
  if (!destination.is_staged() && result.epilogue) {
    sum.is_last = known(parts) == 1 ? truth(true) : part == parts - 1;
    sum.after_epilogue = [&](const Expr& value, Loops& loops) {
      return result.after_epilogue(value, cell, loops);
    };
  }
  store_tile(destination.nest(), sum);
  if (destination.is_staged()) destination.flush();
}

}  // namespace tilesmith
