#include "generators/epilogue/destination.h"

#include "generators/loops/transpose.h"

namespace tilesmith {
namespace {

// So few rows of a transposed result go out faster one element at a time than in squares.
constexpr int most_scattered_rows = 4;

const Var flushed_line("flushed_line");
const Var flushed_square("flushed_square");  // Across the columns.
const Var flushed_run("flushed_run");
const Var flushed_vector("flushed_vector");

Loops flushing_loops(const ResultBlock& block, int lanes, bool is_transposed) {
  Loops lines{{{flushed_line, block.lines.most}}, {flushed_line < block.lines.count}};
  if (!is_transposed) return lines;
  // Where the count is a constant, Halide may drop the condition, and flush the first square again.
  const Expr columns = known(block.columns.count) ? block.columns.count : block.columns.most;
  return lines +
         Loops{{{flushed_square, ceil_div(columns, lanes)}}, {flushed_square * lanes < block.columns.count}};
}

// (column, row, line), with room for whole squares.
Array staging_area(KernelBuilder& kernel, const ResultBlock& block, int lanes, const Nest& nest,
                   const Var& var) {
  const Expr columns = round_up(block.columns.most, lanes);
  return kernel.task_scratch(
      "staged",
      {select(columns <= 64, columns, odd_lines(columns)), round_up(block.rows.most, lanes), block.lines.most},
      nest, var);
}

}  // namespace

bool needs_staging(const Result& result, bool is_revisited) {
  const std::optional<Epilogue>& epilogue = result.epilogue;
  return result.is_transposed || (epilogue && !epilogue->has_one_formula()) ||
         (is_revisited && (is_half(result.out.type) || (epilogue && epilogue->may_have_residual())));
}

Destination::Destination(KernelBuilder& kernel, const Result& result, bool is_staged, int lanes,
                         const ResultBlock& block, const Loops& within, const Loops& blocks)
    : kernel_(kernel),
      result_(result),
      is_staged_(is_staged),
      lanes_(lanes),
      block_(block),
      is_turned_(result.is_transposed && kernel.most(block.rows.most) > most_scattered_rows),
      blocks_(result.out, flushing_loops(block, lanes, is_turned_) + blocks),
      nest_(is_staged ? Nest(staging_area(kernel, block, lanes, blocks_, blocks.loops.front().var), within)
                      : Nest(result.out, within + blocks)) {}

Cell Destination::cell(const Offset& offset) const {
  return {block_.rows.first + offset.line * block_.line_step + offset.row, block_.columns.first + offset.column,
          block_.item};
}

std::vector<Expr> Destination::at(const Offset& offset) const {
  return is_staged_ ? std::vector{offset.column, offset.row, offset.line} : result_.at(cell(offset));
}

void Destination::store(Loops inner, const Offset& offset, const Expr& sum) const {
  Result result = result_;
  // A masked read of the output would wait for the last store.
  if (!is_staged_) result.reads_out = branch("reads_out", result.reads_out, inner);
  const Expr value = is_staged_ ? sum : result.finished(sum, cell(offset), inner);
  nest_.store(inner, at(offset), value);
  if (is_staged_) flush();
}

// The sums of a square of columns, with each column's in a run.
Array Destination::turned_square() const {
  const Share& rows = block_.rows;
  Array turned = kernel_.task_scratch("turned", {odd_lines(rows.most), lanes_}, blocks_, flushed_line);
  const Var square("square");
  const Nest squares(turned, {{{square, ceil_div(rows.most, lanes_)}}, {square * lanes_ < rows.count}});
  squares.store(
      {block_loops(lanes_)}, {square * lanes_ + lane, row},
      transposed(squares, lanes_,
                 nest_.target()({flushed_square * lanes_ + lane, square * lanes_ + row, flushed_line})));
  return turned;
}

// Each run of the output is written from start to end. Masks would double an activation's time, so only the
// rare vectors take them: a run's last; and all, if beta is not zero and the epilogue is chosen at run time.
void Destination::flush() const {
  const int lanes = result_.is_transposed && !is_turned_ ? 1 : lanes_;
  const Expr first_column = flushed_square * lanes_;
  const Share runs = is_turned_ ? Share{0, block_.columns.count - first_column, lanes_} : block_.rows;
  const Share length = is_turned_ ? block_.rows : block_.columns;
  const bool has_one_formula = !result_.epilogue || result_.epilogue->has_one_formula();
  const Expr usual =
      simplified(only_if(has_one_formula ? truth(true) : !result_.reads_out, length.count / lanes * lanes));

  Loops loops{{{lane, lanes, Run::vectorized}, {flushed_vector, ceil_div(length.most, lanes)}}};
  const Expr is_rare =
      branch("is_rare", {{0, simplified(usual > 0)}, {1, simplified(usual < length.count)}}, loops) == 1;
  const Expr along = only_if(is_rare, usual) + flushed_vector * lanes + lane;
  loops = loops + Loops{{{flushed_run, runs.most}},
                        {flushed_run < runs.count, first_lane(along) < select(is_rare, length.count, usual),
                         !is_rare || below(along, length.count, lanes)}};
  const Offset offset = is_turned_ ? Offset{along, first_column + flushed_run, flushed_line}
                                   : Offset{flushed_run, along, flushed_line};
  const Expr sum = is_turned_ ? turned_square()({along, flushed_run}) : nest_.target()(at(offset));
  Result result = result_;
  result.reads_out =
      has_one_formula ? branch("reads_out", result.reads_out, loops) : is_rare && result.reads_out;
  const Expr value = result.finished(sum, cell(offset), loops, is_rare);
  blocks_.store(loops, result.at(cell(offset)), value);
}

}  // namespace tilesmith
