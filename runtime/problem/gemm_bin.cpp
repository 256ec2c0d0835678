// Row-major C += A B, where each element of A is a byte: zero means -1, and any other +1. Its key has gemm's
// fields.
#include "runtime/problem/gemm.h"

namespace tilesmith::gemm_bin {
namespace {

using namespace gemm;

void finish(Problem& problem) {
  problem.key[batch] = 1;
  problem.beta = 1;
  gemm::operation().finish(problem);
}

Tensors tensors(const Key& key) {
  Tensors all = gemm::operation().tensors(key);
  all[operand_of_a(key)].type = TS_BYTE;
  return all;
}

}  // namespace

const Operation& operation() {
  static const Operation& binary = *new Operation{.name = "gemm_bin",
                                                  .settings = {{"m", m},
                                                               {"n", n},
                                                               {"k", k},
                                                               {.name = "const",
                                                                .field = constant,
                                                                .fallback = always<no_constant>,
                                                                .words = {"none", "a"}},
                                                               {"lda", lda, columns_of_a},
                                                               {"ldb", ldb, columns_of_b},
                                                               {"ldc", ldc, columns_of_c}},
                                                  .constants = {{"type", "f32"}, {"device", "cpu"}},
                                                  .features = gemm::operation().features,
                                                  .finish = finish,
                                                  .flops = gemm::operation().flops,
                                                  .tensors = tensors,
                                                  .weights_key = gemm::operation().weights_key};
  return binary;
}

}  // namespace tilesmith::gemm_bin
