#include "tuner/workload/likeness.h"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "runtime/problem/gemm.h"
#include "runtime/problem/range.h"
#include "runtime/problem/text.h"

namespace tilesmith {
namespace {

constexpr double another_form = 3;  // Such as a layout or a type.
constexpr double another_detail = 0.25;

double distance_in(const Setting& setting, const Key& one, const Key& other) {
  if (setting.derived || (is_default(one, setting) && is_default(other, setting))) return 0;
  if (!setting.words.empty()) {
    const bool is_detail =
        setting.field == act_field || setting.field == residual_field || setting.name == "bias";
    return one[setting.field] == other[setting.field] ? 0 : is_detail ? another_detail : another_form;
  }
  double sum = 0;
  const double offset = 1 - setting.minimum;
  for (int field = setting.field; field < setting.field + setting.count; ++field)
    sum += std::abs(std::log2((one[field] + offset) / (other[field] + offset)));
  return setting.minimum == 0 ? std::min(sum * another_detail, 1.0) : sum;
}

}  // namespace

bool overlap(const Pattern& one, const Pattern& other) {
  for (size_t field = 0; field < one.low.size(); ++field) {
    if (one.high[field] < other.low[field] || other.high[field] < one.low[field]) return false;
  }
  return true;
}

double distance(const Problem& one, const Problem& other) {
  if (one.key[0] != other.key[0] || is_on_gpu(one.key) != is_on_gpu(other.key))
    return std::numeric_limits<double>::infinity();
  double sum = (one.accuracy == other.accuracy ? 0 : 1) + (one.range == other.range ? 0 : another_detail) +
               (gemm::beta_kind_of(one.beta) == gemm::beta_kind_of(other.beta) ? 0 : another_detail);
  for (const Setting& setting : operation_of(one.key).settings) sum += distance_in(setting, one.key, other.key);
  return sum;
}

std::vector<std::string> differences(const Problem& wanted, Problem tuned) {
  // A kernel serves all of these.
  tuned.alpha = wanted.alpha;
  tuned.accuracy = std::max(tuned.accuracy, wanted.accuracy);
  if (gemm::beta_kind_of(tuned.beta) == gemm::beta_kind_of(wanted.beta)) tuned.beta = wanted.beta;
  if (tuned.key[act_field] == wanted.key[act_field]) tuned.act_values = wanted.act_values;

  const Line has = spelled_out(tuned);
  const Line needs = spelled_out(wanted);
  const Line named = parse_line(to_text(tuned));
  const Line asked = parse_line(to_text(wanted));
  std::vector<std::string> found;
  for (const auto& [name, value] : has.pairs) {
    // A default that follows from another size would say the same again.
    if (value != *needs.find(name) && (named.find(name) != nullptr || asked.find(name) != nullptr))
      found.push_back(fmt::format("{}={}, not {}", name, value, *needs.find(name)));
  }
  return found;
}

ProblemSet::ProblemSet(const Workload& workload) {
  for (const WorkloadEntry& entry : workload) {
    if (has_range(entry.problem)) {
      ranged_.emplace_back(pattern_of(entry.problem), entry);
    } else {
      exact_.emplace(entry.problem.key, entry);
    }
  }
}

std::vector<const WorkloadEntry*> ProblemSet::sharing_keys(const Problem& tuned) const {
  const Pattern pattern = pattern_of(tuned);
  std::vector<const WorkloadEntry*> found;
  for (const auto& [key, entry] :
       std::ranges::subrange(exact_.lower_bound(pattern.low), exact_.upper_bound(pattern.high))) {
    if (pattern.matches(key)) found.push_back(&entry);
  }
  for (const auto& [own, entry] : ranged_) {
    if (overlap(own, pattern)) found.push_back(&entry);
  }
  return found;
}

int64_t ProblemSet::count(const Problem& tuned) const {
  int64_t calls = exact_.empty() && ranged_.empty() ? 1 : 0;
  for (const WorkloadEntry* entry : sharing_keys(tuned)) calls += entry->count;
  return calls;
}

bool ProblemSet::is_served_by(const Problem& tuned) const {
  return (exact_.empty() && ranged_.empty()) ||
         std::ranges::any_of(sharing_keys(tuned), [&](const WorkloadEntry* entry) {
           return tuned.accuracy <= entry->problem.accuracy;
         });
}

}  // namespace tilesmith
