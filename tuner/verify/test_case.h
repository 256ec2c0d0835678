// An operation's operands and reference. Nothing in this folder shares code with the generators.
#pragma once

#include <array>
#include <functional>
#include <random>
#include <stdexcept>

#include "runtime/kernel.h"
#include "runtime/problem/problem.h"
#include "tuner/verify/reals.h"

namespace tilesmith {

class WrongResult : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class TestInput : uint8_t {
  signed_values,  // At many scales.
  non_negative,   // As after a ReLU, at those scales too.
  integers,       // Small enough that every ordinary sum is exact.
  non_finite,     // Integers, with a NaN and infinities among them.
  // Few operations have the rest.
  undefined,  // Integers, of which some item has no result.
  masked      // Images with fills, outliers and patches of zeros.
};
std::vector<TestInput> test_inputs_for(const Key& key);
constexpr bool is_exact(TestInput input_kind) {
  return input_kind >= TestInput::integers && input_kind != TestInput::masked;
}

// A GPU's tensor cores truncate as they add, so their errors do not cancel.
constexpr bool may_truncate(const Key& key) { return is_on_gpu(key) && is_16_bit(input_type(key)); }

// The largest error that the problem allows a kernel without ordinary sums. Zero: it allows no such kernel.
double promised_error(const Problem& problem);

// The one rule by which a result is accepted. It returns the error, or throws WrongResult. The result must be
// as right as ordinary sums if its kernel claims to compute them, or if the problem allows no others.
using Check = std::function<double(std::span<const std::byte> out, bool is_ordinary)>;

struct TestCase {
  GuardedBuffer x, y, weights, bias, residual, z, mask;
  // The output starts as the residual, or without one as x, and is passed for it.
  bool is_in_place = false;
  // If given, x and the output are passed as arrays of addresses: those of these bytes.
  std::vector<int64_t> listed_x, listed_out;
  int64_t first_zero = no_zero;  // What the kernel must report.
  GuardedBuffer initial_out;     // NaN wherever the kernel must not read.
  std::complex<double> alpha = 1;
  std::complex<double> beta = 0;
  ActValues act_values{};
  // Computes the reference, which timing does without.
  std::function<Check()> make_check;

  GuardedBuffer& factor(Operand operand) {
    return operand == Operand::x ? x : operand == Operand::y ? y : weights;
  }

  // The problem that these operands are checked against.
  [[nodiscard]] Problem with_scalars(Problem problem) const {
    std::tie(problem.alpha, problem.beta, problem.act_values) = std::tuple(alpha, beta, act_values);
    return problem;
  }
};

class InputGenerator {
 public:
  InputGenerator(const Key& key, TestInput input_kind)
      : key_(key), input_kind_(input_kind), random_(static_cast<uint32_t>(input_kind) + 1) {}

  [[nodiscard]] TestInput input_kind() const { return input_kind_; }
  // Between them, the test inputs put their operands against each end of the guard, and off every vector's
  // alignment.
  [[nodiscard]] GuardedBuffer buffer(Operand operand) const;
  [[nodiscard]] Reals reals(Operand operand) const { return {tensors_of(key_)[operand].type, buffer(operand)}; }
  [[nodiscard]] bool is_in_place() const {
    return input_kind_ == TestInput::non_negative || input_kind_ == TestInput::integers;
  }
  // Its gaps are NaN only if it is the output. Elsewhere, they would hide a stray write that adds them.
  [[nodiscard]] Reals residual() const;
  float scale();
  // Of `scale`. Sums of f16 products must stay within its range.
  [[nodiscard]] float largest_scale() const { return input_type(key_) == f16 ? 4 : 1024; }
  float weight();
  float input() { return input_kind_ == TestInput::non_negative ? uniform() : weight(); }
  // The same, with every bit of the problem's type in use.
  double refined(float value) {
    return is_double(key_) && !is_exact(input_kind_) ? value * (1 + uniform() * 0x1p-28) : value;
  }
  size_t below(size_t count) { return random_() % count; }

 private:
  float uniform() { return static_cast<float>(random_() >> 7) * 0x1p-24F; }

  Key key_;
  TestInput input_kind_;
  std::minstd_rand random_;
};

TestCase make_test_case(Problem problem, TestInput input_kind);

// Each operation defines one, as its `tester`.
struct Tester {
  TestCase (*make)(const Problem&, InputGenerator&);
  std::optional<Accuracy> relaxed_from;  // The strictest level that admits other than ordinary sums.
  std::optional<TestInput> own_input;    // Beside those that every operation has.
};

}  // namespace tilesmith
