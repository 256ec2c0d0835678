#include "tuner/verify/test_case.h"

#include <algorithm>
#include <cmath>

namespace tilesmith {

GuardedBuffer Drawer::buffer(int64_t floats) const {
  using enum GuardedBuffer::Edge;
  constexpr std::array edges{start, end, unaligned, end};
  return {floats, edges[static_cast<size_t>(draw_)]};
}

float Drawer::scale() { return is_exact(draw_) ? 1 : std::exp2(20 * uniform() - 10); }

TestCase make_test_case(const Problem& problem, Draw draw) {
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
