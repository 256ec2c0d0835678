// trtri's test inputs:
//
//   signed_values  well conditioned
//   non_negative   ill conditioned; in place, and listed
//   integers       with an inverse of small integers; in place
//   non_finite     the same with a NaN or an infinity in most matrices; listed
//   undefined      the same with zeros on some diagonals; in place if n is even
#include <cstring>
#include <map>

#include "runtime/problem/element.h"
#include "runtime/problem/trtri.h"
#include "tuner/verify/inverse_check.h"

namespace tilesmith {
namespace {

using namespace trtri;

constexpr double most_multiply_adds = 4e6;  // For each residual.

// Both count from the tip.
struct Spot {
  int64_t row, column;
};

template <typename Element>
class Batch {
 public:
  Batch(const Key& key, InputGenerator& generator)
      : key_(key),
        input_kind_(generator.input_kind()),
        a_(generator.buffer(Operand::x)),
        initial_out_(generator.buffer(Operand::out)) {
    for (int64_t item = 0; item < inputs(); ++item) {
      is_exact(input_kind_) ? fill_with_integers(input(item), generator)
                            : fill_with_reals(input(item), generator);
      if (input_kind_ == TestInput::non_finite && item % 4 != 3) plant_non_finite(item, generator);
      if (input_kind_ == TestInput::undefined && key[diag] == nonunit &&
          (item + 1 == inputs() || generator.below(5) == 0))
        plant_zeros(item, generator);
    }
    if (is_in_place()) std::ranges::copy(a_.bytes(), initial_out_.bytes().data());
  }

  [[nodiscard]] TestCase test_case() const {
    TestCase test{.x = a_, .is_in_place = is_in_place(), .initial_out = initial_out_};
    const bool is_listed = input_kind_ == TestInput::non_negative || input_kind_ == TestInput::non_finite;
    for (int64_t item = key_[batch] - 1; is_listed && item >= 0; --item) {
      test.listed_x.push_back(item * key_[stride_a] * int64_t{sizeof(Element)});
      test.listed_out.push_back(item * key_[stride_inv] * int64_t{sizeof(Element)});
    }
    if (!zeros_.empty()) test.first_zero = diagonal_place(zeros_.begin()->first, zeros_.begin()->second);
    test.make_check = [*this]() -> Check {
      return [*this](std::span<const std::byte> out, bool is_ordinary) { return check(out, is_ordinary); };
    };
    return test;
  }

 private:
  using Real = decltype(std::real(Element{}));
  static constexpr bool is_real = std::is_floating_point_v<Element>;

  [[nodiscard]] bool is_in_place() const {
    const bool takes_turn = input_kind_ == TestInput::undefined
                                ? key_[n] % 2 == 0
                                : input_kind_ == TestInput::non_negative || input_kind_ == TestInput::integers;
    return takes_turn && may_be_in_place(key_);
  }
  [[nodiscard]] int64_t inputs() const { return key_[stride_a] == 0 ? 1 : key_[batch]; }

  [[nodiscard]] Triangle<Element> matrix(const void* first, int64_t item, Field pitch, Field stride) const {
    return {static_cast<Element*>(const_cast<void*>(first)) + item * key_[stride], key_[n], key_[pitch],
            key_[uplo] == upper, key_[diag] == unit};
  }
  [[nodiscard]] Triangle<Element> input(int64_t item) const { return matrix(a_.data(), item, lda, stride_a); }

  // What is not filled stays NaN.
  static void fill(const Triangle<Element>& a, const auto& value) {
    for (int64_t column = 0; column < a.size; ++column) {
      for (int64_t row = a.begin(column); row < a.end(column); ++row) {
        if (row != column || !a.is_unit) a.stored(row, column) = narrowed<Element>(value(row, column));
      }
    }
  }

  // Random signs make the inverse grow by sqrt(1 + variance) from each row to the next.
  void fill_with_reals(const Triangle<Element>& a, InputGenerator& generator) const {
    const bool is_ill = input_kind_ == TestInput::non_negative;
    const double growth = is_ill ? 0.1 / std::numeric_limits<Real>::epsilon() : 1.5;
    const double amplitude =
        std::sqrt((is_real ? 3 : 1.5) * (std::pow(growth, 2.0 / static_cast<double>(a.size + 1)) - 1));
    const auto number = [&] { return generator.refined(generator.weight()); };
    std::vector<double> scales(a.size, a.is_unit ? 1 : generator.scale());
    if (is_ill && !a.is_unit) std::ranges::generate(scales, [&] { return generator.scale(); });
    fill(a, [&](int64_t row, int64_t column) {
      const std::complex value{number(), is_real ? 0 : number()};
      const double sign = value.real() < 0 ? -1 : 1;
      return scales[column] * (row == column ? value / 4.0 + 0.9 * sign : amplitude * value);
    });
  }

  // A row has elements only in columns of a higher rank, so a product of four of them is zero.
  static void fill_with_integers(const Triangle<Element>& a, InputGenerator& generator) {
    std::vector<size_t> ranks(a.size);
    std::ranges::generate(ranks, [&] { return generator.below(4); });
    constexpr std::array<std::complex<double>, 6> diagonals{1, -1, 2, -1, {0, 1}, {1, -1}};
    const auto number = [&] { return static_cast<double>(generator.below(3)) - 1; };
    fill(a, [&](int64_t row, int64_t column) -> std::complex<double> {
      if (row == column) return diagonals[generator.below(is_real ? 4 : 6)];
      return ranks[row] < ranks[column] ? std::complex{number(), number()} : 0;
    });
  }

  void plant_non_finite(int64_t item, InputGenerator& generator) {
    const Triangle<Element> a = input(item);
    const auto column = static_cast<int64_t>(generator.below(a.size));
    enum : uint8_t { infinity, nan, nan_on_diagonal };
    const int64_t kind = (item + a.size) % 3;
    const Spot spot{
        kind == nan_on_diagonal && inputs() > 1 ? column : static_cast<int64_t>(generator.below(column + 1)),
        column};
    if (spot.row == column && a.is_unit) return;
    const bool is_infinite = kind == infinity && spot.row != column;
    a.stored(a.from_tip(spot.row), a.from_tip(column)) =
        is_infinite ? std::numeric_limits<Real>::infinity() : std::numeric_limits<Real>::quiet_NaN();
    non_finite_[item] = spot;
  }

  void plant_zeros(int64_t item, InputGenerator& generator) {
    const std::array indices{generator.below(key_[n]), generator.below(key_[n])};
    input(item).stored(indices[0], indices[0]) = Element{0};
    input(item).stored(indices[1], indices[1]) = -Element{0};
    zeros_[item] = std::ranges::min(indices);
  }

  // Whatever belongs to no inverse must be as it was.
  void check_the_rest(std::span<const std::byte> out) const {
    std::vector<std::byte> rest(out.begin(), out.end());
    for (int64_t item = 0; item < key_[batch]; ++item) {
      if (zeros_.contains(item % inputs())) continue;
      const Triangle<Element> x = matrix(rest.data(), item, ldinv, stride_inv);
      const Triangle<Element> before = matrix(initial_out_.data(), item, ldinv, stride_inv);
      for (int64_t column = 0; column < x.size; ++column) {
        for (int64_t row = 0; row < x.size; ++row) {
          const bool is_implied = row < x.begin(column) || row >= x.end(column) || (row == column && x.is_unit);
          if (is_implied && is_in_place()) continue;
          if (is_implied && x.stored(row, column) != static_cast<Real>(row == column ? 1 : 0))
            throw WrongResult(fmt::format("row {} of column {} is not the identity's", row, column));
          std::memcpy(&x.stored(row, column), &before.stored(row, column), sizeof(Element));
        }
      }
    }
    if (std::memcmp(rest.data(), initial_out_.data(), rest.size()) != 0)
      throw WrongResult("it wrote where it must not");
  }

  // cuBLAS promises no elementwise bound, and multiplies by the zero triangle.
  [[nodiscard]] double check(std::span<const std::byte> out, bool is_ordinary) const {
    check_the_rest(out);
    const bool is_substitution = is_ordinary && !is_on_gpu(key_);
    const int64_t size = key_[n];
    const auto columns =
        static_cast<int64_t>(std::max(3.0, 6 * most_multiply_adds / key_[batch] / key_[n] / key_[n]));
    double error = 0;
    for (int64_t item = 0; item < key_[batch]; ++item) {
      if (zeros_.contains(item % inputs())) continue;
      const Triangle<Element> x = matrix(out.data(), item, ldinv, stride_inv);
      const InverseCheck<Element> inverse(input(item), x);
      if (const auto planted = non_finite_.find(item % inputs()); planted != non_finite_.end()) {
        const auto [row, column] = planted->second;
        if (std::isfinite(std::abs(x(x.from_tip(row), x.from_tip(column)))))
          throw WrongResult("it lost a NaN or an infinity");
        if (!is_substitution) continue;
        inverse.check_projection(true, 0, column);
        inverse.check_projection(true, row + 1, size);
        continue;
      }
      if (is_substitution || is_exact(input_kind_)) inverse.check_projection(is_exact(input_kind_), 0, size);
      if (is_exact(input_kind_)) continue;
      if (is_substitution) inverse.check_columns(columns);
      error = std::max(error, inverse.lapack_residual(columns));
    }
    return error;
  }

  Key key_;
  TestInput input_kind_;
  GuardedBuffer a_, initial_out_;
  std::map<int64_t, int64_t> zeros_;  // By item.
  std::map<int64_t, Spot> non_finite_;
};

TestCase trtri_test_case(const Problem& problem, InputGenerator& generator) {
  return with_element_type(problem.key[type_field], [&]<typename Element>(Element) {
    return Batch<Element>(problem.key, generator).test_case();
  });
}

}  // namespace

namespace trtri {
extern const Tester tester{trtri_test_case, std::nullopt, TestInput::undefined};
}

}  // namespace tilesmith
