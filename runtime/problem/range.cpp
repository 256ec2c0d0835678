#include "runtime/problem/range.h"

#include "runtime/error.h"

namespace tilesmith {

void set_range(Problem& problem, Range range) {
  problem.range = range;
  const Key least = at_size(problem, range.least).key;
  for (const Setting& setting : operation_of(least).settings) {
    if (setting.field == range.field) {
      if (most_of(problem) - range.least >= max_sizes_in_range)
        unsupported("the range of {} may hold {} sizes at most", setting.name, max_sizes_in_range);
      if (operand_bytes(least)[Operand::weights] != operand_bytes(problem.key)[Operand::weights])
        reject("{} cannot be a range, since the weights depend on it", setting.name);
    }
    if (setting.field == range.field || (is_default(least, setting) && is_default(problem.key, setting)))
      problem.range.given &= ~bit_of(setting);
  }
}

Problem at_size(const Problem& ranged, int32_t size) {
  const Operation& operation = operation_of(ranged.key);
  Problem one = ranged;
  one.range = {};
  for (const Setting& setting : operation.settings) {
    if (setting.field == ranged.range.field) {
      one.key[setting.field] = size;
    } else if ((ranged.range.given & bit_of(setting)) == 0) {
      fill_default(one.key, setting);
    }
  }
  operation.finish(one);
  return one;
}

Problem up_to(const Problem& ranged, int32_t most) {
  Problem part = at_size(ranged, most);
  part.range = ranged.range;
  return part;
}

Pattern pattern_of(const Problem& problem) {
  return {has_range(problem) ? at_size(problem, problem.range.least).key : problem.key, problem.key};
}

}  // namespace tilesmith
