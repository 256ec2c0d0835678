#include "tuner/import/spans.h"

#include <map>

#include "runtime/error.h"
#include "runtime/problem/text.h"

namespace tilesmith {
namespace {

// `most` with each size that may vary made from its two ends.
std::optional<Problem> with_ends(const Problem& least, const Problem& most, const auto& text_of) try {
  Line line = parse_line(to_text(most));
  for (const Setting& setting : operation_of(most.key).settings) {
    if (setting.may_vary) line.set(setting.name, text_of(least.key[setting.field], most.key[setting.field]));
  }
  return parse_problem(line);
} catch (const Error&) {
  return std::nullopt;
}

// A range may have to leave out a few of the least sizes, at which a filter is wider than the image.
std::optional<Problem> spanning(const Problem& least, const Problem& most) {
  const auto shrunk = with_ends(least, most, [](int low, int /*high*/) { return std::to_string(low); });
  if (!shrunk || shrunk->key != least.key) return std::nullopt;
  for (const int skipped : {0, 1, 2, 4, 8, 16, 32}) {
    const auto range = [&](int low, int high) {
      return fmt::format("{}..{}", low < high ? std::min(low + skipped, high) : low, high);
    };
    if (auto found = with_ends(least, most, range)) return found;
  }
  return std::nullopt;
}

}  // namespace

std::vector<ModelLayer> spanning_layers(const std::vector<ModelLayer>& least, std::vector<ModelLayer> most) {
  std::map<std::string, std::string> smallest;
  for (const ModelLayer& layer : least) smallest[layer.name] = layer.problem;
  std::set<std::string> spanned;
  for (ModelLayer& layer : most) {
    if (!smallest.contains(layer.name)) continue;
    if (const auto range = spanning(parse_problem(smallest[layer.name]), parse_problem(layer.problem))) {
      layer.problem = to_text(*range);
      spanned.insert(layer.name);
    }
  }
  std::ranges::copy_if(least, std::back_inserter(most),
                       [&](const ModelLayer& layer) { return !spanned.contains(layer.name); });
  return most;
}

}  // namespace tilesmith
