#include "bench/contestant.h"
#include "runtime/problem/gemm.h"

namespace tilesmith::bench {

Matrices::Matrices(const Job& job) : a(job.x), b(job.y) {
  const Key& key = job.problem.key;
  if (key[gemm::constant] != gemm::no_constant) b = job.operands.weights.data();
  if (key[gemm::constant] == gemm::constant_a) std::swap(a, b);
  if (key[0] != gemm_bin::id) return;
  const GuardedBuffer& bytes = key[gemm::constant] == gemm::constant_a ? job.operands.weights : job.operands.x;
  widened = std::make_shared<std::vector<float>>();
  for (const char byte : bytes.values<char>()) widened->push_back(byte == 0 ? -1 : 1);
  a = widened->data();
}

}  // namespace tilesmith::bench
