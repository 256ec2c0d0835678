#include "tuner/verify/test_case.h"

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
  for (const GuardedBuffer* input : {&test.x, &test.y, &test.weights, &test.bias}) input->make_read_only();
  return test;
}

}  // namespace tilesmith
