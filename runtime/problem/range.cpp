#include "runtime/problem/range.h"

#include "runtime/error.h"

namespace tilesmith {

namespace {

Problem with_values(const Problem& ranged, const auto& value_of) {
  const Operation& operation = operation_of(ranged.key);
  Problem one = ranged;
  one.range = {};
  for (const Setting& setting : operation.settings) {
    if (const OpenSize* open = open_size(ranged.range, setting.field)) {
      one.key[setting.field] = value_of(*open);
    } else if ((ranged.range.given & bit_of(setting)) == 0) {
      fill_default(one.key, setting);
    }
  }
  operation.finish(one);
  return one;
}

// One kernel and one copy of the weights must serve all its sizes. A small image may meet fewer of a filter's
// taps, or be taken for a row.
void check_sizes_are_alike(const Problem& ranged, std::string_view name) {
  const Pattern pattern = pattern_of(ranged);
  if (operand_bytes(pattern.low)[Operand::weights] != operand_bytes(pattern.high)[Operand::weights])
    reject("{} cannot be a range, since the weights depend on it", name);
  const auto weights_key = operation_of(ranged.key).weights_key;
  if (!pattern.matches(at_size(ranged, least_of(ranged) + 1).key) ||
      (has_weights(ranged.key) && weights_key(pattern.low) != weights_key(pattern.high)))
    reject("the range of {} must start higher, since its least size is computed in another way", name);
}

}  // namespace

void set_range(Problem& problem, Range range) {
  problem.range = range;
  const Key least = at_size(problem, least_of(problem)).key;
  std::vector<std::string_view> names;
  for (const Setting& setting : operation_of(least).settings) {
    const bool varies = open_size(range, setting.field) != nullptr;
    if (varies) names.push_back(setting.name);
    if (varies || (is_default(least, setting) && is_default(problem.key, setting)))
      problem.range.given &= ~bit_of(setting);
  }
  if (width_of(problem) >= max_sizes_in_range)
    unsupported("the range of {} may hold {} sizes at most", names[0], max_sizes_in_range);
  if (names.size() > 1 && is_on_gpu(least)) unsupported("with device=cuda, only one size may be a range");
  check_sizes_are_alike(problem, fmt::format("{}", fmt::join(names, " and ")));
}

Problem at_size(const Problem& ranged, int32_t size) {
  const int64_t width = width_of(ranged);
  return with_values(ranged, [&](const OpenSize& open) {
    const int64_t own_width = ranged.key[open.field] - open.least;
    return static_cast<int32_t>(open.least + ((size - least_of(ranged)) * own_width + width - 1) / width);
  });
}

std::vector<Problem> corners_of(const Problem& ranged) {
  std::vector<Problem> corners;
  for (const OpenSize& largest : ranged.range.sizes) {
    if (largest.field == 0 || ranged.range.sizes[1].field == 0) continue;
    corners.push_back(with_values(
        ranged, [&](const OpenSize& open) { return open == largest ? ranged.key[open.field] : open.least; }));
  }
  return corners;
}

Problem up_to(const Problem& ranged, int32_t most) {
  Problem part = at_size(ranged, most);
  part.range = ranged.range;
  return part;
}

Pattern pattern_of(const Problem& problem) {
  return {has_range(problem) ? at_size(problem, least_of(problem)).key : problem.key, problem.key};
}

}  // namespace tilesmith
