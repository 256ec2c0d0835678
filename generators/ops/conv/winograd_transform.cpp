#include "generators/ops/conv/winograd_transform.h"

#include <algorithm>
#include <cmath>

#include "runtime/error.h"

namespace tilesmith::conv {
namespace {

// The positive points for each count of points. Their negatives, infinity and, for an even count, zero join
// them. Each set is within 2% of the least amplification for three taps, and has few enough bits that the input
// transform's factors are exact.
std::vector<double> positive_points(int count) {
  switch (count) {
    case 3:
      return {0.6875};
    case 4:
      return {1};
    case 5:
      return {0.40625, 1.25};
    case 6:
      return {0.6875, 1.4375};
    case 7:
      return {0.3125, 0.875, 1.625};
    case 8:
      return {0.5625, 1, 1.75};
    case 9:
      return {0.25, 0.71875, 1.09375, 2};
    default:
      reject("Winograd transforms have 3 to {} points, not {}", WinogradTransform::most_points, count);
  }
}

// The coefficients, lowest first, of the monic polynomial with all of `roots` but the one at `omitted`.
std::vector<double> polynomial(const std::vector<double>& roots, size_t omitted) {
  std::vector<double> coefficients{1};
  for (size_t i = 0; i < roots.size(); ++i) {
    if (i == omitted) continue;
    coefficients.insert(coefficients.begin(), 0);
    for (size_t power = 0; power + 1 < coefficients.size(); ++power) {
      coefficients[power] -= roots[i] * coefficients[power + 1];
    }
  }
  return coefficients;
}

// Takes every `step`th term from `first` on. A term with a factor of one leads, so the rest are multiply-adds.
Expr dot(const std::vector<double>& factors, const std::vector<Expr>& values, size_t first = 0,
         size_t step = 1) {
  Expr sum = 0.0F;
  for (const bool takes_ones : {true, false}) {
    for (size_t i = first; i < factors.size(); i += step) {
      const auto factor = static_cast<float>(factors[i]);
      if (std::abs(factor) > 1e-9 && (factor == 1) == takes_ones) sum += values[i] * factor;
    }
  }
  return sum;
}

std::vector<Expr> collect(int count, const WinogradTransform::Line& element) {
  std::vector<Expr> elements;
  elements.reserve(count);
  for (int i = 0; i < count; ++i) elements.push_back(element(i));
  return elements;
}

Expr pick(const Expr& index, const std::vector<Expr>& values) {
  return values.size() == 1 ? values[0] : mux(index, values);
}

}  // namespace

WinogradTransform::WinogradTransform(int outputs, int taps)
    : outputs_(outputs), taps_(taps), pairs_((points() - 1) / 2) {
  if (outputs == 1) return;
  for (const double point : positive_points(points())) finite_.insert(finite_.end(), {point, -point});
  if (points() % 2 == 0) finite_.push_back(0);
}

double WinogradTransform::tap_factor(int point, int tap) const {
  if (outputs_ == 1) return point == tap ? 1 : 0;
  if (point == points() - 1) return tap == taps_ - 1 ? 1 : 0;
  double factor = std::pow(finite_[point], tap);
  for (const double other : finite_) factor /= other == finite_[point] ? 1 : finite_[point] - other;
  return factor;
}

std::pair<double, double> WinogradTransform::variances_at(int point) const {
  double of_input = 0;
  for (const double factor : polynomial(finite_, point)) of_input += factor * factor;
  double of_filter = 0;
  for (int tap = 0; tap < taps_; ++tap) of_filter += std::pow(tap_factor(point, tap), 2);
  return {of_input, of_filter};
}

Expr WinogradTransform::imbalance(const Expr& point) const {
  return pick(point, collect(points(), [&](int own) {
                const auto [of_input, of_filter] = variances_at(own);
                return static_cast<float>(std::exp2(std::round(std::log2(of_input / of_filter) / 2)));
              }));
}

double WinogradTransform::amplification() const {
  if (outputs_ == 1) return 1;
  std::vector<double> variances(outputs_);
  for (int point = 0; point < points(); ++point) {
    const auto [of_input, of_filter] = variances_at(point);
    for (int power = 0; power < outputs_; ++power) {
      const double of_output = point < points() - 1    ? std::pow(finite_[point], 2 * power)
                               : power == outputs_ - 1 ? 1
                                                       : 0;
      variances[power] += of_input * of_filter * of_output / taps_;
    }
  }
  return std::sqrt(std::ranges::max(variances));
}

Expr WinogradTransform::of_inputs(const Expr& index, const Line& input) const {
  const std::vector<Expr> inputs = collect(points(), input);
  if (outputs_ == 1) return pick(index, inputs);
  std::vector<Expr> values;
  const auto degree = static_cast<size_t>(points() - 2);
  // The polynomials for +p and -p share their leading terms of alternate powers, and negate the others.
  for (size_t point = 0; point < 2 * static_cast<size_t>(pairs_); point += 2) {
    const std::vector<double> factors = polynomial(finite_, point);
    const Expr shared = dot(factors, inputs, degree % 2, 2);
    std::vector<double> rest = factors;
    for (double& factor : rest) factor /= factors[degree - 1];
    const Expr negated = dot(rest, inputs, 1 - degree % 2, 2) * static_cast<float>(factors[degree - 1]);
    values.insert(values.end(), {shared + negated, shared - negated});
  }
  while (std::ssize(values) < points()) values.push_back(dot(polynomial(finite_, values.size()), inputs));
  return pick(index, values);
}

Expr WinogradTransform::of_taps(const Expr& index, const Line& tap) const {
  const Halide::Type type = tap(0).type();
  Expr sum = constant_of(type, 0);
  // The even taps come first, since +p and -p share their sum.
  for (const int first : {0, 1}) {
    for (int i = first; i < taps_; i += 2)
      sum +=
          pick(index, collect(points(), [&](int point) { return constant_of(type, tap_factor(point, i)); })) *
          tap(i);
  }
  return sum;
}

Expr WinogradTransform::to_outputs(const Expr& index, const Line& product) const {
  std::vector<Expr> products = collect(points(), product);
  if (outputs_ == 1) return dot(std::vector(taps_, 1.0), products);
  // Even powers of +p and -p act on the sum of their products, and odd powers on the difference.
  for (int point = 0; point < 2 * pairs_; point += 2) {
    const Expr plus = products[point];
    products[point] = plus + products[point + 1];
    products[point + 1] = plus - products[point + 1];
  }
  std::vector<Expr> results;
  for (int power = 0; power < outputs_; ++power) {
    std::vector<double> factors(points());
    for (int point = 0; point < 2 * pairs_; point += 2)
      factors[point + power % 2] = std::pow(finite_[point], power);
    if (points() % 2 == 0 && power == 0) factors[points() - 2] = 1;
    if (power == outputs_ - 1) factors.back() = 1;
    results.push_back(dot(factors, products));
  }
  return pick(index, results);
}

}  // namespace tilesmith::conv
