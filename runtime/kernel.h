// The interface between the runtime and compiled kernels. Generated dispatch tables include this file too.
#pragma once

#include <complex>
#include <span>

#include "runtime/problem/key.h"

namespace tilesmith {

// A set of features: those that a processor has, or that a kernel needs. A better set has a larger value.
enum class Isa : uint8_t {
  // The tiers. A CUDA kernel's host code is x86-64.
  baseline = 0b1,
  avx2 = 0b11,
  avx512 = 0b111,
  neon = 0b1000,
  cuda = 0b10000,
  // An extension of one: vdpbf16ps, with the other parts of AVX-512 that Zen 4 and Sapphire Rapids both have.
  avx512_bf16 = 0b100000,
  extensions = avx512_bf16
};

constexpr Isa operator|(Isa one, Isa other) {
  return static_cast<Isa>(static_cast<uint8_t>(one) | static_cast<uint8_t>(other));
}
constexpr bool can_run(Isa processor, Isa kernel) { return (processor | kernel) == processor; }
// Without its extensions.
constexpr Isa tier_of(Isa isa) {
  return static_cast<Isa>(static_cast<uint8_t>(isa) & ~static_cast<uint8_t>(Isa::extensions));
}

// Waking a thread costs about as much as this many multiply-adds.
inline constexpr double multiply_adds_per_thread = 250e3;

// Values of Operand::info. A kernel that divides by a diagonal leaves out each item that has a zero there, and
// gives the least such place.
constexpr int64_t diagonal_place(int64_t item, int64_t index) { return item << 32 | index; }
constexpr int64_t item_of(int64_t place) { return place >> 32; }
constexpr int64_t index_of(int64_t place) { return place & UINT32_MAX; }
inline constexpr int64_t no_zero = INT64_MAX;

struct KernelCall {
  PerOperand<const void*> operands;
  void* workspace = nullptr;  // A GPU kernel's `shared_bytes`.
  const Key* key = nullptr;
  std::complex<double> alpha = 1;
  std::complex<double> beta = 0;
  ActValues act_values{};
  // Kernels find NaN by comparing bits with this. Against a constant, fast math would drop the test.
  float infinity = __builtin_inff();
  int32_t threads = 1;

  [[nodiscard]] void* written(Operand operand) const { return const_cast<void*>(operands[operand]); }
  [[nodiscard]] bool is_listed() const { return operands[Operand::list] != nullptr; }
};

struct KernelSizes {
  int64_t packed_bytes = 0;
  int64_t shared_bytes = 0;
  int64_t bytes_per_thread = 0;
};

struct Scratch;
using KernelFunction = int(Scratch*, const KernelCall*);

struct Kernel {
  KernelFunction* sizes = nullptr;  // Writes KernelSizes to `out`.
  KernelFunction* pack = nullptr;   // Reads the caller's `weights` and writes their packed form to `out`.
  KernelFunction* run = nullptr;    // Takes the packed form as `weights`.
};

// When a kernel may be dispatched.
struct Eligibility {
  Pattern pattern;
  Accuracy accuracy = Accuracy::strict;
  Isa isa = Isa::baseline;
  int32_t threads = 0;     // What it was tuned for; 0 for a generic kernel.
  double least_flops = 0;  // A call in its range that does less is better off with a generic kernel.
};

struct KernelEntry {
  Eligibility serves;
  Kernel kernel;
  const char* description = "";
  int32_t layout = 0;  // Kernels that have the same one, unless it is 0, pack a problem's weights alike.
};

// Scores an instruction set's generic kernels for the problems of a pattern. It is a network with one hidden
// layer, and a score estimates the logarithm of a kernel's time, but for a constant.
struct Selector {
  using Units = std::array<float, 32>;
  struct Input {
    float least = 0, most = 0;
    Units weights{};
  };
  struct Output {
    int32_t kernel = 0;  // Its index among the generic ones.
    float bias = 0;
    Units weights{};
  };

  Pattern pattern;
  Isa isa = Isa::baseline;
  Units biases{};
  std::span<const Input> inputs;  // One for each of the operation's features.
  std::span<const Output> outputs;
};

struct KernelTable {
  std::span<const KernelEntry> tuned;    // Sorted by key.
  std::span<const KernelEntry> generic;  // In order of preference, where no selector scores them.
  std::span<const KernelEntry> ranged;   // Tuned for a range of sizes. The narrowest come first.
  std::span<const Selector> selectors;
};

// Defined by the table that `tilesmith build` generates.
extern const KernelTable library_kernels;

}  // namespace tilesmith
