#include "tuner/verify/test_case.h"

#include <algorithm>
#include <cmath>

namespace tilesmith {
#define DECLARE(name)         \
  namespace name {            \
  extern const Tester tester; \
  }
TILESMITH_OPERATIONS(DECLARE)

namespace {

const Tester& tester_of(const Key& key) {
#define ADDRESS(name) &name::tester,
  return *std::array{TILESMITH_OPERATIONS(ADDRESS)}.at(key[0]);
}

}  // namespace

double promised_error(const Problem& problem) {
  const std::optional<Accuracy> relaxed_from = tester_of(problem.key).relaxed_from;
  if (!relaxed_from || may_truncate(problem.key) || problem.accuracy < *relaxed_from) return 0;
  if (problem.accuracy == Accuracy::fast) return is_double(problem.key) ? 1e-12 : 5e-4;
  return problem.accuracy == Accuracy::standard ? 5e-5 : 1e-2;
}

std::vector<TestInput> test_inputs_for(const Key& key) {
  std::vector input_kinds{TestInput::signed_values, TestInput::non_negative, TestInput::integers,
                          TestInput::non_finite};
  if (const std::optional<TestInput> own = tester_of(key).own_input) input_kinds.push_back(*own);
  return input_kinds;
}

GuardedBuffer InputGenerator::buffer(Operand operand) const {
  const int64_t bytes = operand_bytes(key_)[operand];
  if (input_kind_ == TestInput::signed_values) return GuardedBuffer::after_guard(bytes);
  // cuBLAS needs a whole complex number's alignment.
  const int least_alignment = element_bytes(key_, operand) / (is_on_gpu(key_) ? 1 : reals_per_element(key_));
  return input_kind_ == TestInput::integers ? GuardedBuffer::after_guard(bytes, least_alignment)
                                            : GuardedBuffer::before_guard(bytes);
}

Reals InputGenerator::residual() const {
  Reals residual = reals(Operand::residual);
  if (!is_in_place()) std::ranges::fill(residual.buffer().bytes(), std::byte{0});
  return residual;
}

float InputGenerator::scale() {
  return is_exact(input_kind_) || input_kind_ == TestInput::masked
             ? 1
             : std::pow(largest_scale(), 2 * uniform() - 1);
}

float InputGenerator::weight() {
  if (is_exact(input_kind_)) return static_cast<float>(random_() % 5) - 2;
  const float value = 2 * uniform() - 1;
  // The bound that a masked image is held to is for weights of like size.
  return input_kind_ == TestInput::masked ? (value + std::copysign(1.0F, value)) / 2 : value;
}

TestCase make_test_case(Problem problem, TestInput input_kind) {
  // A kernel serves every slope and range. The problem's own could hide its sums' errors.
  const bool clips = problem.key[act_field] == static_cast<int>(Act::clip);
  if (input_kind == TestInput::non_negative)
    problem.act_values = clips ? ActValues{-1e30F, 1e30F} : ActValues{1};
  if (input_kind == TestInput::integers) problem.act_values = clips ? ActValues{-30, 50} : ActValues{-0.5F, 3};
  InputGenerator generator(problem.key, input_kind);
  TestCase test = tester_of(problem.key).make(problem, generator);
  test.act_values = problem.act_values;
  test.make_check = [make = test.make_check, must_be_ordinary = promised_error(problem) == 0]() -> Check {
    return [=, check = make()](std::span<const std::byte> out, bool is_ordinary) {
      return check(out, is_ordinary || must_be_ordinary);
    };
  };
  if (problem.key[residual_field] != no_residual && generator.is_in_place()) {
    test.is_in_place = true;
    std::ranges::copy(test.residual.bytes(), test.initial_out.bytes().data());
  }
  for (const GuardedBuffer* input :
       {&test.x, &test.y, &test.weights, &test.bias, &test.residual, &test.z, &test.mask})
    input->make_read_only();
  return test;
}

}  // namespace tilesmith
