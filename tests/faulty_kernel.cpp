// Stands in for a compiled candidate of `gemm m=4 n=4 k=4`, or of a range of m, with the fault that FAULT
// names.
#include <unistd.h>

#include <cstring>

#include "runtime/kernel.h"
#include "runtime/problem/gemm.h"

#ifndef FAULT
#define FAULT "none"
#endif

using namespace tilesmith;

namespace {
bool is(const char* fault) { return std::strcmp(fault, FAULT) == 0; }
}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage): the measuring worker looks them up.
extern "C" int faulty_sizes(Scratch*, const KernelCall* call) {
  *static_cast<KernelSizes*>(call->written(Operand::out)) = {.shared_bytes =
                                                                 is("greedy") ? int64_t{1} << 34 : 0};
  return 0;
}

extern "C" int faulty_pack(Scratch*, const KernelCall*) { return 0; }

extern "C" int faulty_run(Scratch*, const KernelCall* call) {
  const auto* a = static_cast<const volatile float*>(call->operands[Operand::x]);
  const auto* b = static_cast<const float*>(call->operands[Operand::y]);
  auto* c = static_cast<float*>(call->written(Operand::out));
  if (is("crash")) __builtin_trap();
  while (is("hang")) pause();
  static int calls = 0;
  if (is("lucky") && ++calls % 7 != 0) usleep(2000);
  if (is("aligned") && reinterpret_cast<uintptr_t>(c) % 16 != 0) __builtin_trap();
  if (is("overread")) c[0] = a[16];
  const int rows = (*call->key)[gemm::m];
  for (int i = 0; i < 4 * rows; ++i) {
    float sum = 0;
    for (int k = is("edge") && rows == 4 && i == 15 ? 1 : 0; k < 4; ++k)
      sum += a[i / 4 * 4 + k] * b[k * 4 + i % 4];
    c[i] = static_cast<float>(call->alpha.real() * sum + (is("reads_c") ? call->beta.real() * c[i] : 0));
  }
  return 0;
}
// NOLINTEND(misc-use-internal-linkage)
