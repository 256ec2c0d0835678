// Puts operands where a problem's kernels run.
#pragma once

#include "runtime/cuda/gpu.h"
#include "tuner/verify/test_case.h"

namespace tilesmith {

// A buffer itself on the CPU. On the GPU, a copy of all its pages, so that it keeps its alignment.
class Placed {
 public:
  Placed(const Key& key, GuardedBuffer host);

  [[nodiscard]] void* data() const;
  // Copies the host's values to the device again.
  void send() const;
  // Gives it these values, and clears what lies beside them.
  void reset(std::span<const std::byte> values) const;
  // Waits for the device, and gives its values. Throws WrongResult if something was written beside them.
  [[nodiscard]] std::span<const std::byte> fetch() const;
  [[nodiscard]] const GuardedBuffer& host() const { return host_; }

 private:
  GuardedBuffer host_;
  std::shared_ptr<void> device_;
};

struct PlacedCase {
  PlacedCase(const Key& key, const TestCase& test, const GuardedBuffer& output);

  // All but the weights.
  [[nodiscard]] KernelCall call(const Key& key, int threads) const;
  // The same for a plan.
  [[nodiscard]] ts_args args(int64_t size = 0) const {
    return {x.data(), y.data(), out.data(), residual.data(), size, z.data(), mask.data()};
  }

  Placed out, x, y, bias, residual, z, mask;
  Placed x_list, out_list;  // Empty unless the case is listed.
  std::complex<double> alpha, beta;
  ActValues act_values;
  std::shared_ptr<int64_t> info = std::make_shared<int64_t>();  // In the host's memory.
};

// The operands on which a problem is timed.
struct TimedCase {
  explicit TimedCase(const Problem& problem);

  TestCase operands;
  PlacedCase placed;
};

}  // namespace tilesmith
