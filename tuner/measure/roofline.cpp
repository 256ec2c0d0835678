#include "tuner/measure/roofline.h"

#include <memory>

#include "runtime/memory.h"
#include "tuner/measure/sizes.h"

namespace tilesmith {
namespace {

// These are for each thread, and take about a millisecond.
constexpr double probe_flops = 1e8;
constexpr int64_t probe_bytes = 32 << 20;
constexpr int64_t most_bytes = 128 << 20;  // No cache holds more.

constexpr int read_chains = 4;
#ifdef __aarch64__
constexpr int chains = 24;
#else
constexpr int chains = 12;
#endif

thread_local volatile float unknown = 0.5F;

template <int bytes>
struct Loops {
  using Vector [[gnu::vector_size(bytes)]] = float;

  [[gnu::always_inline]] static void multiply_and_add(int64_t steps) {
    Vector sums[chains];  // NOLINT(modernize-avoid-c-arrays): a template would drop the attribute.
#pragma GCC unroll 24
    for (Vector& sum : sums) sum = Vector{} + float{unknown};
    const Vector factor = Vector{} + float{unknown};
    for (int64_t step = 0; step < steps; ++step) {
#pragma GCC unroll 24
      for (Vector& sum : sums) sum = sum * factor + factor;
    }
#pragma GCC unroll 24
    for (const Vector& sum : sums) keep(sum);
  }

  [[gnu::always_inline]] static void read(std::span<const std::byte> memory, int64_t passes) {
    for (int64_t pass = 0; pass < passes; ++pass) {
      for (size_t i = 0; i < memory.size() / bytes; i += read_chains) {
#pragma GCC unroll 4
        for (int chain = 0; chain < read_chains; ++chain) [[maybe_unused]]
          const Vector value = reinterpret_cast<const volatile Vector*>(memory.data())[i + chain];
      }
    }
  }

  [[gnu::always_inline]] static void keep(const Vector& value) {
    [[maybe_unused]] const volatile Vector kept = value;
  }
};

struct Tier {
  int bytes;
  void (*multiply_and_add)(int64_t);
  void (*read)(std::span<const std::byte>, int64_t);
};

#ifdef __x86_64__
[[gnu::target("avx512f")]] void multiply_64(int64_t steps) { Loops<64>::multiply_and_add(steps); }
[[gnu::target("avx512f")]] void read_64(std::span<const std::byte> memory, int64_t passes) {
  Loops<64>::read(memory, passes);
}
[[gnu::target("avx2,fma")]] void multiply_32(int64_t steps) { Loops<32>::multiply_and_add(steps); }
[[gnu::target("avx2,fma")]] void read_32(std::span<const std::byte> memory, int64_t passes) {
  Loops<32>::read(memory, passes);
}
#endif

Tier probes_for([[maybe_unused]] Isa isa) {
#ifdef __x86_64__
  if (isa == Isa::avx512) return {64, multiply_64, read_64};
  if (isa == Isa::avx2) return {32, multiply_32, read_32};
#endif
  return {16, Loops<16>::multiply_and_add, Loops<16>::read};
}

void on_each_thread(int threads, ThreadPool pool, const auto& work) {
  threads == 1 ? work(0) : pool.for_each(threads, work);
}

}  // namespace

std::function<void()> at_peak(double flops, int real_bytes, Isa isa, int threads, ThreadPool pool) {
  const Tier tier = probes_for(isa);
  const auto steps = static_cast<int64_t>(flops * real_bytes / (2 * chains * tier.bytes) / threads);
  return [=] { on_each_thread(threads, pool, [&](int) { tier.multiply_and_add(steps); }); };
}

Probe arithmetic_probe(const Key& key, Isa isa, int threads, ThreadPool pool) {
  return {at_peak(probe_flops * threads, real_bytes(key), isa, threads, pool),
          probe_flops * threads / flops_of(key)};
}

Probe memory_probe(const Key& key, Isa isa, int threads, ThreadPool pool) {
  constexpr int64_t page = 4096;
  const int64_t each =
      (std::min(static_cast<int64_t>(moved_bytes(key)), most_bytes) / threads / page + 1) * page;
  const int64_t passes = std::max<int64_t>(1, probe_bytes / each);
  const auto memory = std::make_shared<Memory>(each * threads);
  std::fill_n(memory->data(), memory->size(), std::byte{1});
  const auto run = [=, read = probes_for(isa).read] {
    on_each_thread(threads, pool, [&](int thread) {
      read({memory->data() + thread * each, static_cast<size_t>(each)}, passes);
    });
  };
  return {run, static_cast<double>(each * passes * threads) / moved_bytes(key)};
}

}  // namespace tilesmith
