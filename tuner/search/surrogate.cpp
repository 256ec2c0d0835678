#include "tuner/search/surrogate.h"

#include <cmath>
#include <numeric>

namespace tilesmith {
namespace {

// How much of a time's logarithm each accounts for, as a standard deviation.
constexpr double by_problem = 10;
constexpr double by_algorithm = 0.15;
constexpr double by_major_knob = 0.07;
constexpr double by_minor_knob = 0.03;
constexpr double by_combination = 0.05;

// Of two numbers that differ: at most, and how fast it falls with the logarithm of their ratio.
constexpr double most_alike = 0.8;
constexpr double decay = 1.5;

double likeness(const Surrogate::Point::Value& one, const Surrogate::Point::Value& other) {
  if (one.index == other.index) return 1;
  if (!one.is_numeric || !other.is_numeric) return 0;
  return most_alike *
         std::exp(-decay * (std::abs(one.logs[0] - other.logs[0]) + std::abs(one.logs[1] - other.logs[1])));
}

double covariance(const Surrogate::Point& one, const Surrogate::Point& other) {
  double sum = by_problem * by_problem;
  if (one.space != other.space) return sum;
  double together = by_combination * by_combination;
  for (size_t i = 0; i < one.values.size(); ++i) {
    const Knob& knob = one.space->knobs()[i];
    if (knob.values.size() == 1) continue;
    const double alike = likeness(one.values[i], other.values[i]);
    const double weight = knob.is_major ? by_major_knob : by_minor_knob;
    sum += weight * weight * alike;
    together *= knob.is_major ? alike : (1 + alike) / 2;
  }
  return sum + together + by_algorithm * by_algorithm;
}

double dot(const std::vector<double>& shorter, const std::vector<double>& other) {
  return std::transform_reduce(shorter.begin(), shorter.end(), other.begin(), 0.0);
}

}  // namespace

Surrogate::Point::Point(const Space& own, const Schedule& schedule) : space(&own) {
  for (size_t i = 0; i < schedule.pairs.size(); ++i) {
    const std::string& text = schedule.pairs[i].value;
    const std::vector<std::string>& legal = own.knobs()[i].values;
    char* rest = nullptr;
    const auto first = static_cast<double>(std::strtol(text.c_str(), &rest, 10));
    const double second = *rest == 'x' ? std::strtod(rest + 1, nullptr) : 1;
    values.push_back({static_cast<size_t>(std::ranges::find(legal, text) - legal.begin()),
                      {std::log(first), std::log(second)},
                      first > 0 && second > 0});
  }
}

std::vector<double> Surrogate::whitened(const Point& point) const {
  std::vector<double> row;
  row.reserve(points_.size() + 1);
  for (size_t i = 0; i < points_.size(); ++i)
    row.push_back((covariance(point, points_[i]) - dot(row, factor_[i])) / factor_[i].back());
  return row;
}

void Surrogate::learn(Point point, std::optional<double> surprise) {
  std::vector<double> row = whitened(point);
  const double deviation = std::sqrt(covariance(point, point) + noise_ * noise_ - dot(row, row));
  innovations_.push_back(surprise ? (*surprise - dot(row, innovations_)) / deviation : 0);
  row.push_back(deviation);
  factor_.push_back(std::move(row));
  points_.push_back(std::move(point));
}

Surrogate::Guess Surrogate::guess(const Point& point) const {
  const std::vector<double> row = whitened(point);
  return {dot(row, innovations_), std::sqrt(std::max(covariance(point, point) - dot(row, row), 0.0))};
}

}  // namespace tilesmith
