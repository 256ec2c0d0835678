// What the trials so far say about the schedules that have not been tried.
#pragma once

#include "tuner/search/space.h"

namespace tilesmith {

// A Gaussian process over how far the logarithm of a time lies from what was expected of it. Schedules lie
// alike as far as their algorithms and knob values are alike.
class Surrogate {
 public:
  struct Point {
    Point(const Space& own, const Schedule& schedule);

    struct Value {
      size_t index = 0;
      std::array<double, 2> logs{};  // Of the numbers in it, such as a tile's two sides.
      bool is_numeric = false;
    };
    const Space* space;
    std::vector<Value> values;
  };
  struct Guess {
    double mean = 0;
    double deviation = 0;
  };

  // `noise` is a single surprise's standard deviation.
  explicit Surrogate(double noise) : noise_(noise) {}

  // Without a `surprise`, its trial is under way, so that there is less to learn near it. Those come last.
  void learn(Point point, std::optional<double> surprise);
  [[nodiscard]] Guess guess(const Point& point) const;

 private:
  // Its covariances with the known points, times the inverse of their Cholesky factor.
  [[nodiscard]] std::vector<double> whitened(const Point& point) const;

  double noise_;
  std::vector<Point> points_;
  std::vector<std::vector<double>> factor_;
  std::vector<double> innovations_;
};

}  // namespace tilesmith
