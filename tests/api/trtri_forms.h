// The twelve BLAS-shaped trtri calls, on the operands and with the checks that verify kernels.
#pragma once

#include "tests/api/context.h"
#include "tests/random_problem.h"
#include "tuner/verify/placement.h"

namespace tilesmith {

template <typename Element>
ts_status invert_in_form(ts_context* context, const KernelCall& call, const auto& functions) {
  using namespace trtri;
  const auto [single, strided, listed] = functions;
  const Key& key = *call.key;
  const ts_uplo triangle = key[uplo] == upper ? TS_UPPER : TS_LOWER;
  const ts_diag diagonal = key[diag] == unit ? TS_UNIT : TS_NON_UNIT;
  if (call.is_listed()) {
    return listed(context, triangle, diagonal, key[n],
                  static_cast<const Element* const*>(call.operands[Operand::x]), key[lda],
                  static_cast<Element* const*>(call.written(Operand::out)), key[ldinv], key[batch]);
  }
  const auto* a = static_cast<const Element*>(call.operands[Operand::x]);
  auto* inverse = static_cast<Element*>(call.written(Operand::out));
  return key[batch] == 1 ? single(context, triangle, diagonal, key[n], a, key[lda], inverse, key[ldinv])
                         : strided(context, triangle, diagonal, key[n], a, key[lda], key[stride_a], inverse,
                                   key[ldinv], key[stride_inv], key[batch]);
}

inline ts_status invert(ts_context* context, const KernelCall& call) {
  switch ((*call.key)[type_field]) {
    case f32:
      return invert_in_form<float>(context, call,
                                   std::make_tuple(ts_strtri, ts_strtri_strided_batched, ts_strtri_batched));
    case f64:
      return invert_in_form<double>(context, call,
                                    std::make_tuple(ts_dtrtri, ts_dtrtri_strided_batched, ts_dtrtri_batched));
    case c32:
      return invert_in_form<void>(context, call,
                                  std::make_tuple(ts_ctrtri, ts_ctrtri_strided_batched, ts_ctrtri_batched));
    default:
      return invert_in_form<void>(context, call,
                                  std::make_tuple(ts_ztrtri, ts_ztrtri_strided_batched, ts_ztrtri_batched));
  }
}

inline void expect_right_inverses(ts_context* context, const Problem& problem) {
  for (const TestInput input_kind : test_inputs_for(problem.key)) {
    SCOPED_TRACE(fmt::format("{}, test input {}", to_text(problem), static_cast<int>(input_kind)));
    const TestCase test = make_test_case(problem, input_kind);
    const PlacedCase placed(problem.key, test,
                            GuardedBuffer::before_guard(operand_bytes(problem.key)[Operand::out]));
    placed.out.reset(test.initial_out.bytes());
    ASSERT_EQ(invert(context, placed.call(problem.key, 1)), test.first_zero == no_zero ? TS_OK : TS_SINGULAR)
        << ts_context_error(context);
    EXPECT_NO_THROW(test.make_check()(placed.out.fetch(), true));
    if (test.first_zero == no_zero) continue;
    int64_t matrix = 0;
    int64_t index = 0;
    ASSERT_EQ(ts_context_singular(context, &matrix, &index), TS_OK);
    EXPECT_EQ(diagonal_place(matrix, index), test.first_zero);
  }
}

inline void expect_every_trtri_right(ts_context* context, int problems, Device device) {
  std::mt19937 random(1);
  for (int i = 0; i < problems; ++i) {
    Problem problem = random_problem(trtri::operation(), random);
    problem.key[type_field] = i % 4;
    problem.key[device_field] = device;
    expect_right_inverses(context, problem);
  }
}

}  // namespace tilesmith
