#include "generators/cost/knobs.h"

#include <algorithm>

#include "runtime/error.h"

namespace tilesmith {

const std::string& knob_text(const Schedule& schedule, std::string_view name) {
  const std::string* value = schedule.find(name);
  if (value == nullptr) reject("the schedule '{}' has no value for {}", to_text(schedule), name);
  return *value;
}

int knob_number(const Schedule& schedule, std::string_view name) {
  return static_cast<int>(parse_integer(name, knob_text(schedule, name), 0, 1 << 20));
}

std::pair<int, int> knob_pair(const Schedule& schedule, std::string_view name) {
  const std::string_view text = knob_text(schedule, name);
  const size_t cross = std::min(text.find('x'), text.size());
  return {parse_integer(name, text.substr(0, cross), 1, 256),
          parse_integer(name, text.substr(std::min(cross + 1, text.size())), 1, 256)};
}

Knob numeric_knob(std::string name, const std::vector<int>& values) {
  Knob knob{.name = std::move(name)};
  for (const int value : values) knob.values.push_back(std::to_string(value));
  return knob;
}

Knob block_knob(std::string name, const std::vector<int>& sizes, int64_t extent) {
  const auto enough = std::ranges::lower_bound(sizes, extent);
  return numeric_knob(std::move(name), {sizes.begin(), enough == sizes.end() ? enough : enough + 1});
}

Schedule completed(Schedule schedule, std::string_view others) {
  for (auto& [name, value] : parse_line(fmt::format("knobs {}", others)).pairs) {
    if (schedule.find(name) == nullptr) schedule.set(name, std::move(value));
  }
  return schedule;
}

}  // namespace tilesmith
