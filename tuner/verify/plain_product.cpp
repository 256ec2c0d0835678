#include "tuner/verify/plain_product.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tilesmith {
namespace {

// Other inputs of the same kind err a little more or less, so a kernel must stay this far inside a promise.
constexpr double margin = 0.8;

double square(double value) { return value * value; }

class ProductCheck {
 public:
  ProductCheck(PlainProduct product, Draw draw)
      : product_(std::move(product)), is_exact_(is_exact(draw)), terms_(product_.depth) {
    choose_rows();
    sum_chosen_rows();
    measure_scales();
    if (std::ssize(chosen_) < product_.rows) project_rows();
  }

  double operator()(std::span<const float> out, bool is_ordinary) const {
    double error = 0;
    for (size_t i = 0; i < chosen_.size(); ++i) error = std::max(error, check_row(out, i, is_ordinary));
    for (size_t row = 0; row < projections_.size(); ++row) check_projection(out, static_cast<int64_t>(row));
    if (!is_exact_ && product_.promised_error > 0 && error > margin * product_.promised_error) {
      throw WrongResult(
          fmt::format("the error is {:.2e}; the limit is {:.2e}", error, margin * product_.promised_error));
    }
    return error;
  }

 private:
  void choose_rows() {
    // An exact projection misses nothing, so exact draws need few rows.
    const int64_t affordable =
        std::min<int64_t>((is_exact_ ? 50'000'000 : 500'000'000) / product_.depth, 4'000'000) /
        product_.columns;
    const double share = static_cast<double>(affordable) / static_cast<double>(product_.rows);
    std::minstd_rand random(1);
    for (int64_t row = 0; row < product_.rows; ++row) {
      if (row < 8 || row >= product_.rows - 8 || std::generate_canonical<double, 24>(random) < share ||
          (is_exact_ && !is_finite_row(row))) {
        chosen_.push_back(row);
      }
    }
  }

  bool is_finite_row(int64_t row) {
    product_.left(row, terms_);
    return std::ranges::all_of(terms_, [](float term) { return std::isfinite(term); });
  }

  void sum_chosen_rows() {
    sums_.resize(chosen_.size() * product_.columns);
    magnitudes_.resize(sums_.size());
    constexpr int64_t band = 256;  // Columns whose right operand stays in cache for all the rows.
    std::vector<float> right(product_.depth * band);
    for (int64_t first = 0; first < product_.columns; first += band) {
      const int64_t width = std::min(band, product_.columns - first);
      int64_t loaded = -1;
      for (size_t i = 0; i < chosen_.size(); ++i) {
        if (const int64_t item = chosen_[i] / product_.rows_per_item; std::exchange(loaded, item) != item) {
          for (int64_t k = 0; k < product_.depth; ++k) {
            for (int64_t c = 0; c < width; ++c) right[k * width + c] = product_.right(item, k, first + c);
          }
        }
        product_.left(chosen_[i], terms_);
        double* sums = &sums_[i * product_.columns + first];
        float* magnitudes = &magnitudes_[i * product_.columns + first];
        for (int64_t k = 0; k < product_.depth; ++k) {
          const float term = terms_[k];
          const float* factors = &right[k * width];
          for (int64_t c = 0; c < width; ++c) sums[c] += double{term} * factors[c];
          if (is_exact_) continue;
          for (int64_t c = 0; c < width; ++c) magnitudes[c] += std::abs(term * factors[c]);
        }
      }
    }
  }

  // A handful of sums may all cancel by chance. Then their typical size, from their terms, stands in for their
  // RMS.
  void measure_scales() {
    const size_t groups = product_.has_scale_per_column ? product_.columns : 1;
    const size_t count = sums_.size() / groups;
    scales_.assign(groups, 0);
    for (size_t i = 0; i < sums_.size(); ++i) {
      const double typical = count < 64 ? square(magnitudes_[i]) / static_cast<double>(product_.depth) : 0;
      scales_[i % groups] += std::max(square(sums_[i]), typical) / static_cast<double>(count);
    }
    for (double& scale : scales_) scale = std::abs(product_.alpha) * std::sqrt(scale) + 1e-30;
    scales_.resize(product_.columns, scales_[0]);
  }

  void project_rows() {
    std::minstd_rand random(2);
    for (int64_t c = 0; c < product_.columns; ++c) {
      const double sign = random() % 2 == 0 ? 1 : -1;
      directions_.push_back(is_exact_ ? sign * static_cast<double>(1 + random() % 1000) : sign / scales_[c]);
    }
    std::vector<double> projected(product_.depth);
    for (int64_t row = 0; row < product_.rows; ++row) {
      if (row % product_.rows_per_item == 0) {
        for (int64_t k = 0; k < product_.depth; ++k) {
          projected[k] = project([&](int64_t c) { return product_.right(row / product_.rows_per_item, k, c); });
        }
      }
      product_.left(row, terms_);
      projections_.push_back(product_.alpha *
                                 std::transform_reduce(terms_.begin(), terms_.end(), projected.begin(), 0.0) +
                             project([&](int64_t c) { return product_.addend(row, c); }));
    }
  }

  [[nodiscard]] double project(const auto& element) const {
    double sum = 0;
    for (int64_t c = 0; c < product_.columns; ++c) sum += directions_[c] * element(c);
    return sum;
  }

  [[nodiscard]] double check_row(std::span<const float> out, size_t i, bool is_ordinary) const {
    const int64_t row = chosen_[i];
    const float* results = &out[product_.row_offset(row)];
    const double rounding = static_cast<double>(product_.depth + 4) * 0x1p-24;
    double error = 0;
    for (int64_t c = 0; c < product_.columns; ++c) {
      const double addend = product_.addend(row, c);
      const double expected = product_.alpha * sums_[i * product_.columns + c] + addend;
      const double actual = results[c * product_.column_stride];
      if (actual == expected || (std::isnan(actual) && std::isnan(expected))) continue;
      const double difference = std::abs(actual - expected);
      const double bound =
          rounding * (std::abs(product_.alpha) * magnitudes_[i * product_.columns + c] + std::abs(addend));
      if (is_exact_ || !std::isfinite(actual) || (is_ordinary && difference > bound)) {
        throw WrongResult(fmt::format("row {}, column {} is {}, not {}", row, c, actual, expected));
      }
      error = std::max(error, difference / scales_[c]);
    }
    return error;
  }

  void check_projection(std::span<const float> out, int64_t row) const {
    const float* results = &out[product_.row_offset(row)];
    const double actual = project([&](int64_t c) { return results[c * product_.column_stride]; });
    if (!std::isfinite(actual) && !std::isfinite(projections_[row])) return;
    // Random signs make the elements' errors add like noise.
    const double each =
        std::max(product_.promised_error, std::sqrt(static_cast<double>(product_.depth)) * 0x1p-20);
    const double tolerance = is_exact_ ? 0 : 2 * each * std::sqrt(static_cast<double>(product_.columns));
    if (std::isnan(actual) || std::abs(actual - projections_[row]) > tolerance ||
        std::isnan(projections_[row])) {
      throw WrongResult(fmt::format("a projection of row {} is {}, not {}", row, actual, projections_[row]));
    }
  }

  PlainProduct product_;
  bool is_exact_;
  std::vector<float> terms_;
  std::vector<int64_t> chosen_;
  std::vector<double> sums_;       // Chosen rows by columns.
  std::vector<float> magnitudes_;  // The same sums, of absolute values.
  std::vector<double> scales_;     // For each column.
  std::vector<double> directions_;
  std::vector<double> projections_;  // For every row.
};

}  // namespace

Check make_product_check(const PlainProduct& product, Draw draw) { return ProductCheck(product, draw); }

}  // namespace tilesmith
