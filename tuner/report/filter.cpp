#include "tuner/report/filter.h"

#include <glib.h>

#include <set>

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/problem/text.h"

namespace tilesmith {
namespace {

// One for each operation that takes the keys and their values.
std::vector<Pattern> patterns_of(const std::string& name, const std::vector<std::string>& sizes) {
  if (name.empty() && sizes.empty()) return {};
  const Line line = parse_line(fmt::format("any {}", fmt::join(sizes, " ")));
  std::vector<Pattern> patterns;
  std::exception_ptr refusal;
  for (const Operation* operation : operations()) {
    const auto is_known = [&](const Line::Pair& pair) { return has_key(*operation, pair.name); };
    if (name.empty() ? !std::ranges::all_of(line.pairs, is_known) : operation != &operation_named(name))
      continue;
    Line own{std::string(operation->name), line.pairs};
    const auto agrees = [&](const auto& constant) {
      return lower_case(own.take(constant.first).value_or(std::string(constant.second))) == constant.second;
    };
    try {
      if (std::ranges::all_of(operation->constants, agrees)) patterns.push_back(parse_pattern(own));
    } catch (const Error&) {
      if (!refusal) refusal = std::current_exception();
    }
  }
  if (patterns.empty() && refusal) std::rethrow_exception(refusal);
  if (patterns.empty()) reject("--size: no operation has all the keys of {:?}", fmt::join(sizes, " "));
  return patterns;
}

void check_algorithm_name(const std::string& name) {
  std::set<std::string_view> known;
  for (int id = 0; id < std::ssize(operations()); ++id) {
    for (const Device device : {on_cpu, on_cuda}) {
      Key key{id};
      key[device_field] = device;
      for (const Algorithm* algorithm : algorithms_for(key)) known.insert(algorithm->name);
    }
  }
  if (!known.contains(name)) reject("there is no algorithm {:?}; there are {}", name, fmt::join(known, ", "));
}

bool has_part(const Target& target, const std::string& part) {
  const std::string threads = fmt::format("{} thread", target.threads);
  return part == to_text(target.isa) ||
         (target.isa != Isa::cuda && (part == threads || part == threads + 's')) ||
         lower_case(target.processor).find(part) != std::string::npos;
}

}  // namespace

Filter::Filter(const Workload& workload, const std::string& operation, const std::vector<std::string>& sizes,
               const std::string& target, const std::string& algorithm)
    : problems_(workload),
      patterns_(patterns_of(lower_case(operation), sizes)),
      algorithm_(lower_case(algorithm)) {
  if (!algorithm_.empty()) check_algorithm_name(algorithm_);
  g_auto(GStrv) parts = g_strsplit(target.c_str(), ",", 0);
  for (char** part = parts; *part != nullptr; ++part) target_parts_.push_back(lower_case(g_strstrip(*part)));
}

bool Filter::admits(const Problem& problem, const Target& target) const {
  return problems_.is_served_by(problem) &&
         (patterns_.empty() ||
          std::ranges::any_of(patterns_,
                              [&](const Pattern& pattern) { return overlap(pattern, pattern_of(problem)); })) &&
         std::ranges::all_of(target_parts_, [&](const std::string& part) { return has_part(target, part); });
}

std::vector<Winner> Filter::winners(const Database& database) const {
  std::vector<Winner> found =
      database.winners([&](const Problem& problem, const Target& target) { return admits(problem, target); });
  std::erase_if(found, [&](const Winner& winner) { return !admits(winner.trial); });
  return found;
}

std::vector<PlacedTrial> Filter::trials(const Database& database) const {
  const std::vector<Problem> problems = database.problems();
  std::vector<PlacedTrial> found;
  for (const Target& target : database.targets()) {
    for (const Problem& problem : problems) {
      if (!admits(problem, target)) continue;
      std::vector<MeasuredTrial> trials = database.trials(problem, target, std::nullopt);
      std::ranges::stable_sort(trials, {}, [](const MeasuredTrial& one) {
        return one.measurement ? one.measurement->ratio : HUGE_VAL;
      });
      for (MeasuredTrial& one : trials) {
        if (admits(one.trial)) found.push_back({problem, target, std::move(one)});
      }
    }
  }
  return found;
}

}  // namespace tilesmith
