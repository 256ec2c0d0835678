// In a large problem the queries repeat, so that a few rows of the reference give every output.
#include <fmt/format.h>

#include <cmath>

#include "runtime/problem/attention.h"
#include "tuner/verify/test_case.h"

namespace tilesmith::attention {
namespace {

constexpr double unit = 0x1p-24;
constexpr double affordable_flops = 2e8;

struct Matrices {
  [[nodiscard]] int64_t offset(int64_t item, int64_t row, int64_t column) const {
    return item * layout.stride + row % layout.lines * layout.pitch + column;
  }
  [[nodiscard]] double operator()(int64_t item, int64_t row, int64_t column) const {
    return reals[offset(item, row, column)];
  }

  // Its rows repeat with that period.
  void fill(int64_t period, const std::function<double(int64_t row, int64_t column)>& value) const {
    for (int64_t item = 0; item < (layout.stride == 0 ? 1 : layout.batch); ++item) {
      for (int64_t row = 0; row < layout.lines; ++row) {
        for (int64_t column = 0; column < layout.length; ++column)
          reals.set(offset(item, row, column),
                    row < period ? value(row, column) : (*this)(item, row - period, column));
      }
    }
  }

  Strided layout;
  Reals reals;
};

struct Inputs {
  Key key;
  Matrices q, k, v, mask;
  double alpha;
  int64_t period;  // Of the queries.
};

struct Expected {
  double value = 0, bound = 0;
};

// An error in a score is a relative one in its weight, and in its share of the total.
std::vector<Expected> attend(const Inputs& in, int64_t item, int64_t query) {
  const Key& key = in.key;
  std::vector<Expected> scores(key[keys]);
  double largest = -HUGE_VAL;
  for (int64_t j = 0; j < key[keys]; ++j) {
    auto& [score, bound] = scores[j];
    for (int64_t term = 0; term < key[depth]; ++term) {
      const double product = in.alpha * in.q(item, query, term) * in.k(item, j, term);
      score += product;
      bound += std::abs(product);
    }
    const double added = key[mask_kind] == no_mask ? 0 : in.mask(item, query, j);
    const bool is_swamped = bound < unit * unit * std::abs(added);  // Then every such score is the same float.
    score += added;
    bound = is_swamped
                ? 0
                : unit * (std::min(key[depth] + 2.0, 16 * std::sqrt(key[depth])) * bound + std::abs(added));
    if (std::isnan(score) || score > largest) largest = score;
  }
  double total = 0;
  for (const Expected& score : scores) total += std::exp(score.value - largest);

  std::vector<Expected> row(key[value_depth]);
  double of_total = unit * std::min(2.0 * key[keys] + 8, 32 * std::sqrt(key[keys]));
  std::vector<double> magnitudes(key[value_depth]);
  for (int64_t j = 0; j < key[keys]; ++j) {
    const double exponent = scores[j].value - largest;
    const double weight = std::isfinite(largest)         ? std::exp(exponent) / total
                          : key[undefined] == gives_zero ? 0
                                                         : NAN;
    const double error = weight > 0 ? weight * (scores[j].bound + unit * (4 - 4 * exponent)) + 1e-34 : 0;
    of_total += error;
    for (int64_t column = 0; column < key[value_depth]; ++column) {
      const double value = in.v(item, j, column);
      row[column] = {row[column].value + weight * value, row[column].bound + error * std::abs(value)};
      magnitudes[column] += weight * std::abs(value);
    }
  }
  for (int64_t column = 0; column < key[value_depth]; ++column)
    row[column].bound += of_total * magnitudes[column];
  return row;
}

Check make_check(const Inputs& in) {
  std::vector<std::vector<Expected>> rows;
  rows.reserve(in.key[batch] * in.period);
  for (int64_t i = 0; i < in.key[batch] * in.period; ++i)
    rows.push_back(attend(in, i / in.period, i % in.period));
  return [key = in.key, period = in.period, rows = std::move(rows)](std::span<const std::byte> bytes,
                                                                    bool /*is_ordinary*/) {
    const Matrices out{layout_of(key, of_output), {TS_F32, bytes}};
    double error = 0;
    double squares = 0;
    int64_t numbers = 0;
    for (int64_t i = 0; i < int64_t{key[batch]} * key[queries] * key[value_depth]; ++i) {
      const int64_t column = i % key[value_depth];
      const int64_t query = i / key[value_depth] % key[queries];
      const int64_t item = i / key[value_depth] / key[queries];
      const auto [expected, bound] = rows[item * period + query % period][column];
      const double actual = out(item, query, column);
      if (std::isnan(actual) && std::isnan(expected)) continue;
      const double difference = std::abs(actual - expected);
      if (std::isnan(difference) || difference > bound)
        throw WrongResult(
            fmt::format("head {}, query {}, column {} is {}, not {}", item, query, column, actual, expected));
      error = std::max(error, difference);
      squares += expected * expected;
      ++numbers;
    }
    int64_t strays = -numbers;
    for (int64_t i = 0; i < out.reals.size(); ++i) strays += std::isnan(out.reals[i]) ? 0 : 1;
    if (strays != 0) throw WrongResult("a gap between the output's rows was written");
    return squares == 0 ? 0 : error / std::sqrt(squares / static_cast<double>(numbers));
  };
}

// Models hide a key with any of these.
constexpr std::array hidden{-1e4F, -std::numeric_limits<float>::max(), -HUGE_VALF};

TestCase test_case(const Problem& problem, InputGenerator& generator) {
  const Key key = problem.key;
  const auto matrices = [&](Matrix matrix) {
    return Matrices{layout_of(key, matrix), generator.reals(operands[matrix])};
  };
  // Scores of a few units give many keys a weight. Those of hundreds would overflow a plain exp().
  const double alpha = static_cast<float>(
      generator.input_kind() == TestInput::non_negative ? 200.0 / key[depth] : -2 / std::sqrt(key[depth]));
  // It is odd, and so no multiple of a vector.
  const auto affordable =
      static_cast<int64_t>(std::max(affordable_flops / flops_of(key) * key[queries], 11.0)) | 1;
  const Inputs in{key,
                  matrices(of_queries),
                  matrices(of_keys),
                  matrices(of_values),
                  matrices(of_mask),
                  alpha,
                  std::min<int64_t>(affordable, key[queries])};

  const bool has_strays = generator.input_kind() == TestInput::non_finite;
  const auto stray_or = [&](bool is_place, double stray, double value) {
    return has_strays && is_place ? stray : value;
  };
  const float scale = generator.scale();
  in.q.fill(in.period, [&](int64_t row, int64_t column) {
    return stray_or(column == 0 && row % 4 == 1, row % 8 == 1 ? NAN : HUGE_VAL, generator.input());
  });
  in.k.fill(key[keys], [&](int64_t, int64_t) { return generator.input(); });
  in.v.fill(key[keys], [&](int64_t row, int64_t column) {
    return stray_or(row == 1 && column == 2, NAN, scale * generator.input());
  });
  if (key[mask_kind] != no_mask)
    in.mask.fill(in.period, [&](int64_t row, int64_t) {
      const bool hides_all = row == 0 && generator.input_kind() == TestInput::integers;
      return stray_or(row == 2, -HUGE_VAL,
                      hides_all                 ? hidden[1]
                      : generator.below(4) == 0 ? hidden[generator.below(hidden.size())]
                                                : generator.weight());
    });
  return {.x = in.q.reals.buffer(),
          .y = in.k.reals.buffer(),
          .z = in.v.reals.buffer(),
          .mask = in.mask.reals.buffer(),
          .initial_out = generator.buffer(Operand::out),
          .alpha = alpha,
          .make_check = [in] { return make_check(in); }};
}

}  // namespace

extern const Tester tester{test_case};

}  // namespace tilesmith::attention
