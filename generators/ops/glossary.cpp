#include "generators/ops/glossary.h"

#include <fmt/format.h>

#include <map>

namespace tilesmith {
namespace {

// The knobs that several algorithms have.
const Phrases shared_phrases{
    {"tile", "Registers hold accumulators for {1} rows by {2} vectors."},
    {"lanes", "A vector has {0} numbers."},
    {"unroll=1", "The innermost loop is not unrolled."},
    {"unroll", "The innermost loop is unrolled {0} times."},
    {"kr=1", "The micro-kernel converts its terms to f32."},
    {"kr", "One instruction multiplies and adds up {0} terms. A block counts each such run as one."},
    {"kc", "A block has up to {0} terms of each sum."},
    {"nc", "A block has up to {0} columns."},
    {"mc", "A block has up to {0} rows."},
    {"order=panels_inside", "A strip of rows stays in cache while the columns pass."},
    {"order=strips_inside", "A panel of columns stays in cache while the rows pass."},
    {"prefetch=none", "No operand is prefetched."},
    {"prefetch=both", "Both inputs are prefetched."},
    {"prefetch=all", "The inputs and the output are prefetched."},
    {"prefetch=out", "The output is prefetched."},
    {"prefetch=next", "The next matrix of the batch is prefetched."},
    {"prefetch=weights", "The weights are prefetched."},
    {"prefetch", "The {0} operand is prefetched."},
    {"split=longer", "Threads share the longer side of the result."},
    {"split=matrix", "Threads share each matrix."},
    {"split", "Threads share the {0}."},
    {"pack=none", "Nothing is copied during a call."},
    {"pack=both", "Blocks of A and B are copied, so that they are read in order."},
    {"pack=a", "Blocks of A are copied, so that they are read in order."},
    {"pack=b", "Blocks of B are copied, so that they are read in order."},
    {"pack=patches", "Blocks of patches are gathered, so that they are read in order."},
    {"swap=no", "Vectors run along the rows of C."},
    {"swap=yes", "It computes the transpose of C."},
    {"parts=1", "No sum is cut among threads."},
    {"parts", "Each sum is cut into {0} parts."},
    {"paired", "{0} of the tile's rows take paired sums."},
    {"broadcast=once", "Each element of the left operand is broadcast once."},
    {"broadcast", "Each addition loads its own element of the left operand."},
    {"levels", "Strassen's algorithm goes {0} level(s) deep."},
    {"block", "A thread block has {1} by {2} threads."},
    {"band", "A task takes up to {0} rows of the output."},
    {"choice=0", "cuBLAS chooses its own kernel."},
    {"choice", "The kernel is number {0} in cuBLASLt's ranking."},
    {"items", "A thread block takes {0} item(s) of the batch."},
    {"threads", "A thread block has {0} threads."},
    {"staging=shared", "Operands pass through shared memory."},
    {"staging=none", "Operands are read in place."},
};

}  // namespace

std::string describe_knob(const Algorithm& algorithm, const Line::Pair& knob) {
  const auto& [name, value] = knob;
  for (const Phrases* phrases : {&algorithm.phrases, &shared_phrases}) {
    for (const std::string& entry : {fmt::format("{}={}", name, value), name}) {
      if (!phrases->contains(entry)) continue;
      const size_t cross = value.find('x');
      return fmt::format(fmt::runtime(phrases->at(entry)), value, value.substr(0, cross),
                         value.substr(cross + 1));
    }
  }
  return "";
}

}  // namespace tilesmith
