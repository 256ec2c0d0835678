// The interface between the runtime and compiled kernels. Generated dispatch tables include this file too.
#pragma once

#include <complex>
#include <span>

#include "runtime/problem/key.h"

namespace tilesmith {

// The first three are tiers of x86-64, and each includes the ones before it. A CUDA kernel's host code is
// x86-64.
enum class Isa : uint8_t { baseline, avx2, avx512, neon, cuda };

constexpr bool can_run(Isa processor, Isa kernel) {
  return kernel == processor || (kernel < processor && processor <= Isa::avx512);
}

// Waking a thread costs about as much as this many multiply-adds.
inline constexpr double multiply_adds_per_thread = 250e3;

// A place on the diagonal of one matrix of a batch, as a number that orders them.
constexpr int64_t diagonal_place(int64_t item, int64_t index) { return item << 32 | index; }
constexpr int64_t item_of(int64_t place) { return place >> 32; }
constexpr int64_t index_of(int64_t place) { return place & UINT32_MAX; }
inline constexpr int64_t no_zero = INT64_MAX;

struct KernelCall {
  const void* x = nullptr;
  const void* y = nullptr;
  void* out = nullptr;
  const void* weights = nullptr;
  const void* bias = nullptr;
  const void* residual = nullptr;
  void* workspace = nullptr;  // A GPU kernel's `shared_bytes`.
  const Key* key = nullptr;
  std::complex<double> alpha = 1;
  std::complex<double> beta = 0;
  ActValues act_values{};
  // Kernels find NaN by comparing bits with this. Against a constant, fast math would drop the test.
  float infinity = __builtin_inff();
  int32_t threads = 1;
  int32_t is_listed = 0;  // `x` and `out` are arrays of addresses, one for each item of the batch.
  // A kernel that divides by a diagonal leaves out each item that has a zero there, and gives the first here.
  mutable int64_t first_zero = no_zero;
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
  int32_t threads = 0;  // What it was tuned for; 0 for a generic kernel.
};

struct KernelEntry {
  Eligibility serves;
  Kernel kernel;
  const char* description = "";
  int32_t layout = 0;  // Kernels that have the same one, unless it is 0, pack a problem's weights alike.
};

struct KernelTable {
  std::span<const KernelEntry> tuned;    // Sorted by key.
  std::span<const KernelEntry> generic;  // In order of preference.
  std::span<const KernelEntry> ranged;   // Tuned for a range of sizes. The narrowest come first.
};

// Defined by the table that `tilesmith build` generates.
extern const KernelTable library_kernels;

}  // namespace tilesmith
