#include "tuner/verify/test_case.h"

#include <algorithm>
#include <cmath>

namespace tilesmith {

GuardedBuffer Drawer::buffer(int64_t floats) const {
  using enum GuardedBuffer::Edge;
  constexpr std::array edges{start, end, unaligned, end};
  return {floats, edges[static_cast<size_t>(draw_)]};
}

GuardedBuffer Drawer::residual_buffer(const Key& key) const {
  GuardedBuffer residual = buffer(key[residual_field] == no_residual ? 0 : operands_of(key).out);
  if (!is_in_place()) std::ranges::fill(residual.values(), 0);
  return residual;
}

float Drawer::scale() { return is_exact(draw_) ? 1 : std::exp2(20 * uniform() - 10); }

TestCase make_test_case(Problem problem, Draw draw) {
  // A kernel serves every slope and range. The problem's own could hide its sums' errors.
  const bool clips = problem.key[act_field] == static_cast<int>(Act::clip);
  if (draw == Draw::non_negative) problem.act_values = clips ? ActValues{-1e30F, 1e30F} : ActValues{1};
  if (draw == Draw::integers) problem.act_values = clips ? ActValues{-30, 50} : ActValues{-0.5F};
  constexpr std::array makers{gemm_test_case, conv_test_case};  // In the order of operations().
  Drawer drawer(draw);
  TestCase test = makers.at(problem.key[0])(problem, drawer);
  test.act_values = problem.act_values;
  test.is_in_place = problem.key[residual_field] != no_residual && drawer.is_in_place();
  if (test.is_in_place) std::ranges::copy(test.residual.values(), test.initial_out.data());
  for (const GuardedBuffer* input : {&test.x, &test.y, &test.weights, &test.bias, &test.residual})
    input->make_read_only();
  return test;
}

}  // namespace tilesmith
