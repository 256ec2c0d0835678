#include "tuner/verify/test_case.h"

#include <algorithm>
#include <cmath>

namespace tilesmith {
namespace {

struct Tester {
  TestCase (*make)(const Problem&, Drawer&);
  std::optional<Accuracy> relaxed_from;  // The strictest level that admits other than ordinary sums.
  std::optional<Draw> own_draw;
};

// In the order of operations().
constexpr std::array<Tester, 4> testers{{{gemm_test_case, Accuracy::fast},
                                         {conv_test_case, Accuracy::standard, Draw::masked},
                                         {gemm_bin_test_case},
                                         {trtri_test_case, std::nullopt, Draw::undefined}}};

}  // namespace

double promised_error(const Problem& problem) {
  const std::optional<Accuracy> relaxed_from = testers.at(problem.key[0]).relaxed_from;
  if (!relaxed_from || problem.accuracy < *relaxed_from) return 0;
  if (problem.accuracy == Accuracy::fast) return is_double(problem.key) ? 1e-12 : 5e-4;
  return problem.accuracy == Accuracy::standard ? 5e-5 : 1e-2;
}

std::vector<Draw> draws_for(const Key& key) {
  std::vector draws{Draw::signed_values, Draw::non_negative, Draw::integers, Draw::non_finite};
  if (const std::optional<Draw> own = testers.at(key[0]).own_draw) draws.push_back(*own);
  return draws;
}

GuardedBuffer Drawer::buffer(int64_t bytes) const {
  if (draw_ == Draw::signed_values) return GuardedBuffer::after_guard(bytes);
  // cuBLAS needs a whole complex number's alignment.
  const int least_alignment = is_on_gpu(key_) ? element_bytes(key_) : real_bytes(key_);
  return draw_ == Draw::integers ? GuardedBuffer::after_guard(bytes, least_alignment)
                                 : GuardedBuffer::before_guard(bytes);
}

GuardedBuffer Drawer::residual_buffer() const {
  GuardedBuffer residual = buffer(key_[residual_field] == no_residual ? 0 : operands_of(key_).out);
  if (!is_in_place()) std::ranges::fill(residual.bytes(), std::byte{0});
  return residual;
}

float Drawer::scale() { return is_exact(draw_) || draw_ == Draw::masked ? 1 : std::exp2(20 * uniform() - 10); }

float Drawer::weight() {
  if (is_exact(draw_)) return static_cast<float>(random_() % 5) - 2;
  const float value = 2 * uniform() - 1;
  // The bound that a masked image is held to is for weights of like size.
  return draw_ == Draw::masked ? (value + std::copysign(1.0F, value)) / 2 : value;
}

TestCase make_test_case(Problem problem, Draw draw) {
  // A kernel serves every slope and range. The problem's own could hide its sums' errors.
  const bool clips = problem.key[act_field] == static_cast<int>(Act::clip);
  if (draw == Draw::non_negative) problem.act_values = clips ? ActValues{-1e30F, 1e30F} : ActValues{1};
  if (draw == Draw::integers) problem.act_values = clips ? ActValues{-30, 50} : ActValues{-0.5F};
  Drawer drawer(problem.key, draw);
  TestCase test = testers.at(problem.key[0]).make(problem, drawer);
  test.act_values = problem.act_values;
  test.make_check = [make = test.make_check, must_be_ordinary = promised_error(problem) == 0]() -> Check {
    return [=, check = make()](std::span<const std::byte> out, bool is_ordinary) {
      return check(out, is_ordinary || must_be_ordinary);
    };
  };
  if (problem.key[residual_field] != no_residual && drawer.is_in_place()) {
    test.is_in_place = true;
    std::ranges::copy(test.residual.bytes(), test.initial_out.bytes().data());
  }
  for (const GuardedBuffer* input : {&test.x, &test.y, &test.weights, &test.bias, &test.residual})
    input->make_read_only();
  return test;
}

}  // namespace tilesmith
