#include "generators/glossary.h"

#include <fmt/format.h>

#include <map>

namespace tilesmith {
namespace {

// By `gpu ALGORITHM KNOB`, `ALGORITHM KNOB`, `KNOB=VALUE` or `KNOB`, in that order. {0} is the value, and {1}
// and {2} are its parts.
const std::map<std::string, std::string_view> phrases{
    {"tile", "Registers hold the sums of {1} rows by {2} vectors."},
    {"dot tile", "Registers hold the sums of {1} rows by {2} columns."},
    {"tiled tile", "A thread holds {1} by {2} sums."},
    {"tiny tile", "A thread holds {1} by {2} sums."},
    {"implicit tile", "A thread holds {1} by {2} sums."},
    {"gpu direct tile", "A thread holds the sums of {1} filters by {2} rows of the output."},
    {"gpu direct kc", "A block has up to {0} channels."},
    {"held=left", "Registers hold a few elements of A while the columns pass."},
    {"held=right", "Registers hold a few vectors of B while the rows pass."},
    {"shallow tile", "They are {2} terms of {1} rows of A, or of {1} vectors of B."},
    {"lanes", "A vector has {0} numbers."},
    {"unroll=1", "The innermost loop is not unrolled."},
    {"unroll", "The innermost loop is unrolled {0} times."},
    {"kc", "A block has up to {0} terms of each sum."},
    {"nc", "A block has up to {0} columns."},
    {"mc", "A block has up to {0} rows."},
    {"winograd nc", "About {0} filters are multiplied before they are transformed back."},
    {"winograd_paired nc", "About {0} filters are multiplied before they are transformed back."},
    {"order=panels_inside", "A strip of rows stays in cache while the columns pass."},
    {"order=strips_inside", "A panel of columns stays in cache while the rows pass."},
    {"prefetch=none", "No operand is prefetched."},
    {"prefetch=both", "Both inputs are prefetched."},
    {"prefetch=all", "The inputs and the output are prefetched."},
    {"prefetch=out", "The output is prefetched."},
    {"prefetch=next", "The next matrix of the batch is prefetched."},
    {"prefetch=weights", "The weights are prefetched."},
    {"prefetch", "The {0} operand is prefetched."},
    {"guard=on", "A tile whose pixels are too uneven for the transform takes ordinary sums."},
    {"guard=off", "Every tile is transformed."},
    {"fetch=none", "No pixels are prefetched."},
    {"fetch=near", "Outputs are prefetched just before they are written."},
    {"fetch=out", "Outputs are prefetched during the products."},
    {"fetch=both", "Outputs and the next task's pixels are prefetched during the products."},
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
    {"outputs", "A Winograd tile gives {1} by {2} outputs."},
    {"weights=whole", "The weights are transformed beforehand."},
    {"weights=streams", "The weights are transformed beforehand, and dealt into several streams."},
    {"weights=half", "The weights are transformed along one axis beforehand, and along the other in cache."},
    {"block", "A thread block has {1} by {2} threads."},
    {"dot block", "A task takes up to {0} rows and columns."},
    {"winograd block", "A task takes up to {0} Winograd tiles."},
    {"winograd_paired block", "A task takes up to {0} Winograd tiles."},
    {"band", "A task takes up to {0} rows of the output."},
    {"terms", "A table covers {0} terms."},
    {"words", "A block takes {0} word(s) of each row's signs."},
    {"choice=0", "cuBLAS chooses its own kernel."},
    {"choice", "The kernel is number {0} in cuBLASLt's ranking."},
    {"items", "A thread block takes {0} item(s) of the batch."},
    {"threads", "A thread block has {0} threads."},
    {"staging=shared", "Operands pass through shared memory."},
    {"staging=none", "Operands are read in place."},
};

}  // namespace

std::string describe_knob(const Key& key, const Schedule& schedule, const Line::Pair& knob) {
  const auto& [name, value] = knob;
  const std::string own = schedule.word + " " + name;
  for (const std::string& entry : {is_on_gpu(key) ? "gpu " + own : own, own, name + "=" + value, name}) {
    const auto phrase = phrases.find(entry);
    if (phrase == phrases.end()) continue;
    const size_t cross = value.find('x');
    return fmt::format(fmt::runtime(phrase->second), value, value.substr(0, cross), value.substr(cross + 1));
  }
  return "";
}

}  // namespace tilesmith
