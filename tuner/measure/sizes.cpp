#include "tuner/measure/sizes.h"

#include <cmath>
#include <set>

namespace tilesmith {
namespace {

constexpr int narrowing = 3;
constexpr int most_swept = 16;
constexpr double most_swept_flops = 2e10;

double timed_mean(const Problem& problem, double (*of)(const Key&)) {
  if (!has_range(problem)) return of(problem.key);
  const std::vector<Problem> sizes = timed_sizes(problem);
  double mean = 1;
  for (const Problem& one : sizes) mean *= std::pow(of(one.key), 1 / static_cast<double>(sizes.size()));
  return mean;
}

}  // namespace

std::vector<Problem> pieces_of(const Problem& problem) {
  std::vector pieces{problem};
  if (!has_range(problem)) return pieces;
  const double step =
      std::max<double>(narrowing, std::pow(1.0 * most_of(problem) / least_of(problem), 1.0 / most_pieces));
  const auto next = [&] { return static_cast<int32_t>(most_of(pieces.back()) / step); };
  while (pieces.size() < most_pieces && next() > least_of(problem)) pieces.push_back(up_to(problem, next()));
  return pieces;
}

std::vector<Problem> timed_sizes(const Problem& problem) {
  if (!has_range(problem)) return {problem};
  const int32_t most = most_of(problem);
  const int32_t first = most / narrowing > least_of(problem) ? most / narrowing + 1 : least_of(problem);
  std::vector<Problem> sizes;
  for (const int32_t size : std::set{first, first + (most - first) * 2 / 5, most})
    sizes.push_back(at_size(problem, size));
  return sizes;
}

double timed_flops(const Problem& problem) { return timed_mean(problem, flops_of); }
double timed_bytes(const Problem& problem) { return timed_mean(problem, moved_bytes); }

std::vector<Problem> swept_sizes(const Problem& problem) {
  std::vector<Problem> sizes;
  double flops = 0;
  for (int32_t size = least_of(problem);
       has_range(problem) && size <= most_of(problem) && sizes.size() < most_swept && flops < most_swept_flops;
       ++size)
    flops += flops_of(sizes.emplace_back(at_size(problem, size)).key);
  std::ranges::copy(corners_of(problem), std::back_inserter(sizes));
  return sizes;
}

double moved_bytes(const Key& key) {
  const auto bytes = operand_bytes(key);
  // Operands span their gaps too, but no element takes part in less than one operation.
  return std::min(static_cast<double>(input_bytes(key) + bytes[Operand::out] + bytes[Operand::weights]),
                  2 * flops_of(key) * real_bytes(key));
}

}  // namespace tilesmith
