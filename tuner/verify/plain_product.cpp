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

// The kernel's accumulators are Reals, and the reference's are Wides.
template <typename Real, typename Wide>
class ProductCheck {
 public:
  ProductCheck(PlainProduct product, TestInput input_kind)
      : product_(std::move(product)),
        is_exact_(is_exact(input_kind)),
        input_kind_(input_kind),
        terms_(product_.depth * product_.groups) {
    choose_rows();
    sum_pieces();
    measure_scales();
    if (std::ssize(pieces_) == product_.rows || input_kind_ == TestInput::masked) return;
    if (product_.epilogue.is_linear() && !is_16_bit(product_.out_type)) {
      project_rows();
    } else {
      choose_parts_of_rows();
      sum_pieces();
    }
  }

  double operator()(std::span<const std::byte> bytes, bool is_ordinary) const {
    const Reals out(public_type(product_.out_type), bytes);
    check_gaps(out);
    double error = 0;
    for (const Piece& piece : pieces_) error = std::max(error, check_piece(out, piece, is_ordinary));
    for (size_t row = 0; row < projections_.size(); ++row)
      check_projection(out, static_cast<int64_t>(row), is_ordinary);
    if (!must_be_exact(is_ordinary) && product_.promised_error > 0 &&
        error > margin * product_.promised_error) {
      throw WrongResult(
          fmt::format("the error is {:.2e}; the limit is {:.2e}", error, margin * product_.promised_error));
    }
    return error;
  }

 private:
  static constexpr double unit = std::numeric_limits<Real>::epsilon() / 2;
  static constexpr int slowness = sizeof(Wide) > sizeof(double) ? 8 : 1;

  // Columns of one row whose sums are known.
  struct Piece {
    int64_t row, first, end;
    size_t start;  // In sums_.
  };

  [[nodiscard]] bool may_be_nan(double expected) const {
    return std::isnan(expected) || (std::isinf(expected) && product_.may_give_nan_for_infinity);
  }
  [[nodiscard]] bool must_be_exact(bool is_ordinary) const { return is_exact_ && is_ordinary; }

  // Over a sum's typical size, if its roundings add like noise. Truncation may lose a whole last place for
  // every four terms.
  [[nodiscard]] double likely_rounding() const {
    const auto depth = static_cast<double>(product_.depth);
    return unit * std::max(16 * std::sqrt(depth), product_.may_truncate ? depth / 2 : 0);
  }

  // BLAS's bound is for the worst signs, and lets a long sum of random ones be anything, even zero.
  [[nodiscard]] double ordinary_bound(size_t sum, int64_t column, double added) const {
    const auto depth = static_cast<double>(product_.depth);
    const double worst = (depth + 4) * unit * (magnitudes_[sum] + added);
    const double typical = std::max(
        {scales_[column], std::abs(static_cast<double>(sums_[sum])), magnitudes_[sum] / std::sqrt(depth)});
    return input_kind_ == TestInput::signed_values ? std::min(worst, likely_rounding() * (typical + added))
                                                   : worst;
  }

  // Half of the promise, since these inputs are not the worst. A window of zeros leaves only the rounding of
  // what is added to it.
  [[nodiscard]] double guarded_bound(size_t sum, double added) const {
    return unit * (guarded_error_multiple / 2 * static_cast<double>(product_.depth + 4) * magnitudes_[sum] +
                   2 * added);
  }

  void add_piece(int64_t row, int64_t first, int64_t end) {
    const size_t start = pieces_.empty() ? 0 : pieces_.back().start + pieces_.back().end - pieces_.back().first;
    pieces_.push_back({row, first, end, start});
  }

  [[nodiscard]] int64_t first_term_of(int64_t column) const {
    return column / (product_.columns / product_.groups) * product_.depth;
  }

  [[nodiscard]] double residual_at(int64_t row_offset, int64_t column) const {
    return product_.residual.size() == 0 ? 0 : product_.residual[row_offset + column * product_.column_stride];
  }

  void choose_rows() {
    // An exact projection misses nothing, so exact test inputs need few rows. A stray value spoils many.
    const int64_t affordable =
        std::min<int64_t>(
            (input_kind_ >= TestInput::integers ? 50'000'000 : 500'000'000) / slowness / product_.depth,
            4'000'000) /
        product_.columns;
    const double share = static_cast<double>(affordable) / static_cast<double>(product_.rows);
    std::minstd_rand random(1);
    for (int64_t row = 0; row < product_.rows; ++row) {
      if (row < 8 || row >= product_.rows - 8 || std::generate_canonical<double, 24>(random) < share ||
          (is_exact_ && !is_finite_row(row))) {
        add_piece(row, 0, product_.columns);
      }
    }
  }

  void choose_parts_of_rows() {
    constexpr int64_t width = 8;
    const int64_t parts = (product_.columns + width - 1) / width;
    for (int64_t row = 0; row < product_.rows; ++row)
      add_piece(row, row % parts * width, std::min((row % parts + 1) * width, product_.columns));
  }

  bool is_finite_row(int64_t row) {
    product_.left(row, terms_);
    return std::ranges::all_of(terms_, [](double term) { return std::isfinite(term); });
  }

  // Those that are new.
  void sum_pieces() {
    const auto summed = std::ranges::lower_bound(pieces_, sums_.size(), {}, &Piece::start);
    sums_.resize(pieces_.back().start + pieces_.back().end - pieces_.back().first);
    magnitudes_.resize(sums_.size());
    // Columns whose right operand stays in cache for all the rows. A row of several groups is long to gather.
    const int64_t band = product_.groups == 1 ? std::min<int64_t>(256, product_.columns) : product_.columns;
    std::vector<Real> right(product_.depth * band);
    for (int64_t first = 0; first < product_.columns; first += band) {
      const int64_t width = std::min(band, product_.columns - first);
      int64_t loaded = -1;
      for (const Piece& piece : std::span(summed, pieces_.end())) {
        if (piece.end <= first || piece.first >= first + width) continue;
        if (const int64_t item = piece.row / product_.rows_per_item; std::exchange(loaded, item) != item) {
          for (int64_t k = 0; k < product_.depth; ++k) {
            for (int64_t c = 0; c < width; ++c)
              right[k * width + c] = static_cast<Real>(product_.right(item, k, first + c));
          }
        }
        product_.left(piece.row, terms_);
        const int64_t group_columns = product_.columns / product_.groups;
        const int64_t end = std::min(piece.end, first + width);
        for (int64_t c = std::max(piece.first, first), count = 0; c < end; c += count) {
          count = std::min(end - c, group_columns - c % group_columns);
          add_terms(&terms_[first_term_of(c)], &right[c - first], width, piece.start + c - piece.first, count);
        }
      }
    }
  }

  void add_terms(const double* terms, const Real* right, int64_t pitch, size_t start, int64_t count) {
    Wide* sums = &sums_[start];
    Real* magnitudes = &magnitudes_[start];
    for (int64_t k = 0; k < product_.depth; ++k) {
      const auto term = static_cast<Real>(terms[k]);
      const Real* factors = &right[k * pitch];
      for (int64_t c = 0; c < count; ++c) sums[c] += Wide{term} * factors[c];
      for (int64_t c = 0; c < count; ++c) magnitudes[c] += std::abs(term * factors[c]);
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
      scales_[i % groups] +=
          std::max(square(static_cast<double>(sums_[i])), typical) / static_cast<double>(count);
    }
    for (double& scale : scales_) scale = std::max(std::sqrt(scale), is_exact_ ? 1 : 1e-30);
    scales_.resize(product_.columns, scales_[0]);
  }

  void project_rows() {
    std::minstd_rand random(2);
    for (int64_t c = 0; c < product_.columns; ++c) {
      const double sign = random() % 2 == 0 ? 1 : -1;
      directions_.push_back(is_exact_ ? sign * static_cast<double>(1 + random() % 1000) : sign / scales_[c]);
      projected_variance_ += square(directions_.back() * scales_[c]);
    }
    std::vector<Wide> projected(terms_.size());
    for (int64_t row = 0; row < product_.rows; ++row) {
      if (row % product_.rows_per_item == 0) {
        std::ranges::fill(projected, 0);
        for (int64_t c = 0; c < product_.columns; ++c) {
          Wide* group = &projected[first_term_of(c)];
          for (int64_t k = 0; k < product_.depth; ++k)
            group[k] += Wide{directions_[c]} * product_.right(row / product_.rows_per_item, k, c);
        }
      }
      product_.left(row, terms_);
      const int64_t offset = product_.row_offset(row);
      projections_.push_back(
          std::transform_reduce(terms_.begin(), terms_.end(), projected.begin(), Wide{0}) +
          project([&](int64_t c) { return product_.addend(row, c) + residual_at(offset, c); }));
    }
  }

  [[nodiscard]] Wide project(const auto& element) const {
    Wide sum = 0;
    for (int64_t c = 0; c < product_.columns; ++c) sum += Wide{directions_[c]} * element(c);
    return sum;
  }

  void check_gaps(const Reals& out) const {
    if (product_.rows * product_.columns == out.size()) return;
    int64_t strays = 0;
    for (int64_t i = 0; i < out.size(); ++i) strays += std::isnan(out[i]) ? 0 : 1;
    for (int64_t row = 0; row < product_.rows; ++row) {
      const int64_t offset = product_.row_offset(row);
      for (int64_t c = 0; c < product_.columns; ++c)
        strays -= std::isnan(out[offset + c * product_.column_stride]) ? 0 : 1;
    }
    if (strays != 0) throw WrongResult("a gap between the output's rows was written");
  }

  [[nodiscard]] double check_piece(const Reals& out, const Piece& piece, bool is_ordinary) const {
    const int64_t row = piece.row;
    const int64_t offset = product_.row_offset(row);
    const double steepness = product_.epilogue.steepness();
    double error = 0;
    for (int64_t c = piece.first; c < piece.end; ++c) {
      const size_t i = piece.start + c - piece.first;
      const double addend = product_.addend(row, c);
      const double residual = residual_at(offset, c);
      const auto [expected, slack] = product_.epilogue(static_cast<double>(sums_[i] + addend), residual);
      const double actual = out[offset + c * product_.column_stride];
      if (actual == expected || (std::isnan(actual) && may_be_nan(expected))) continue;
      const double difference =
          (out.distance(offset + c * product_.column_stride, expected) - slack) / steepness;
      if (difference <= 0) continue;
      const double added = product_.addend_size ? product_.addend_size(row, c) : std::abs(addend);
      const bool is_masked = input_kind_ == TestInput::masked;
      const double bound = is_ordinary ? ordinary_bound(i, c, added + std::abs(residual))
                           : is_masked ? guarded_bound(i, added + std::abs(residual))
                                       : HUGE_VAL;
      if (must_be_exact(is_ordinary) || !std::isfinite(difference) || difference > bound) {
        throw WrongResult(fmt::format("row {}, column {} is {}, not {}", row, c, actual, expected));
      }
      if (!is_masked) error = std::max(error, difference / scales_[c]);  // Its sums have no common scale.
    }
    return error;
  }

  void check_projection(const Reals& out, int64_t row, bool is_ordinary) const {
    const int64_t offset = product_.row_offset(row);
    const Wide actual = project([&](int64_t c) { return out[offset + c * product_.column_stride]; });
    if (!std::isfinite(actual) && !std::isfinite(projections_[row])) return;
    // Random signs make the elements' errors add like noise.
    const double each = std::max(product_.promised_error, likely_rounding());
    const double tolerance = must_be_exact(is_ordinary) ? 0 : 2 * each * std::sqrt(projected_variance_);
    if (std::isnan(actual) || std::abs(actual - projections_[row]) > tolerance ||
        std::isnan(projections_[row])) {
      throw WrongResult(fmt::format("a projection of row {} is {}, not {}", row, static_cast<double>(actual),
                                    static_cast<double>(projections_[row])));
    }
  }

  PlainProduct product_;
  bool is_exact_;
  TestInput input_kind_;
  std::vector<double> terms_;
  std::vector<Piece> pieces_;
  std::vector<Wide> sums_;        // Piece by piece.
  std::vector<Real> magnitudes_;  // The same sums, of absolute values.
  std::vector<double> scales_;    // For each column.
  std::vector<double> directions_;
  double projected_variance_ = 0;  // If each element erred by its scale.
  std::vector<Wide> projections_;  // For every row.
};

}  // namespace

Check make_product_check(const PlainProduct& product, TestInput input_kind) {
  if (has_doubles(product.out_type)) return ProductCheck<double, long double>(product, input_kind);
  return ProductCheck<float, double>(product, input_kind);
}

}  // namespace tilesmith
