// Independent multiply-adds in registers, which is as fast as ordinary sums can go.
#include <experimental/simd>

#include "bench/contestant.h"

namespace tilesmith::bench {
namespace {

using Vector = std::experimental::native_simd<float>;
constexpr int chains = 12;

void multiply_and_add(int64_t steps) {
  thread_local volatile float unknown = 0.5F;
  std::array<Vector, chains> sums;
  for (Vector& sum : sums) sum = float{unknown};
  const Vector factor = float{unknown};
  for (int64_t step = 0; step < steps; ++step) {
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = sum * factor + factor;
  }
  for (const Vector& sum : sums) unknown = std::min(0.5F, reduce(sum));
}

}  // namespace

std::function<void()> at_peak(const Job& job) {
  const Key& key = job.problem.key;
  const auto steps =
      static_cast<int64_t>(flops_of(key) * real_bytes(key) / (2 * chains * sizeof(Vector)) / job.threads);
  return [steps, threads = job.threads] {
    if (threads == 1) {
      multiply_and_add(steps);
      return;
    }
#pragma omp parallel num_threads(threads)
    multiply_and_add(steps);
  };
}

}  // namespace tilesmith::bench
