// One size at its limit, on each instruction set. The operands are untouched memory but for a few elements.
#include <sys/mman.h>

#include <complex>
#include <random>
#include <set>

#include "runtime/cpu.h"
#include "runtime/include/tilesmith.hpp"
#include "runtime/problem/problem.h"
#include "tests/api/context.h"

namespace tilesmith {
namespace {

template <typename Element>
std::shared_ptr<Element[]> zeros(int64_t count) {  // NOLINT(modernize-avoid-c-arrays)
  const size_t bytes = count * sizeof(Element);
  void* memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  madvise(memory, bytes, MADV_HUGEPAGE);
  return {static_cast<Element*>(memory), [bytes](Element* start) { munmap(start, bytes); }};
}

std::vector<ts::Context> on_each_instruction_set() {
  std::vector<ts::Context> contexts;
  for (const Isa isa : all_isas) {
    setenv("TILESMITH_MAX_ISA", std::string(to_text(isa)).c_str(), 1);
    if (can_run(host_isa(), isa)) contexts.emplace_back(2);
  }
  unsetenv("TILESMITH_MAX_ISA");
  return contexts;
}

// Both ends, and some between.
std::set<int64_t> places_in(int64_t length) {
  std::set<int64_t> places{0, length - 1};
  for (std::minstd_rand random(1); places.size() < 40;) places.insert(static_cast<int64_t>(random()) % length);
  return places;
}

template <typename Element>
void expect_long_sums_right(int side, int64_t k, ts_transpose trans_b) {
  const auto ones = zeros<Element>(side * k);
  const auto twos = zeros<Element>(side * k);
  for (const int64_t term : places_in(k)) {
    for (int line = 0; line < side; ++line) {
      ones[line * k + term] = 1;
      twos[trans_b == TS_TRANS ? line * k + term : term * side + line] = 2;
    }
  }
  for (const ts::Context& context : on_each_instruction_set()) {
    std::vector<Element> c(static_cast<size_t>(side) * side);
    ts::gemm(context, TS_ROW_MAJOR, TS_NO_TRANS, trans_b, side, side, k, Element{1}, ones.get(), k, twos.get(),
             trans_b == TS_TRANS ? k : side, Element{0}, c.data(), side);
    EXPECT_THAT(c, testing::Each(Element{80})) << side << " by " << k;
  }
}

TEST(Limits, ASumMayHaveAsManyTermsAsAnySize) {
  expect_long_sums_right<float>(2, 524160, TS_NO_TRANS);
  expect_long_sums_right<float>(16, 2095105, TS_TRANS);
  expect_long_sums_right<std::complex<double>>(2, 300001, TS_NO_TRANS);
  expect_long_sums_right<float>(1, max_size, TS_NO_TRANS);
  expect_long_sums_right<std::complex<float>>(1, max_size / 2, TS_TRANS);
}

TEST(Limits, ASumOfSignsMayHaveMillionsOfTerms) {
  constexpr int64_t k = 60'000'000;
  const auto signs = zeros<char>(k);
  const auto terms = zeros<float>(k);
  for (const int64_t term : places_in(k)) terms[term] = 1;
  signs[k - 1] = 1;
  for (const ts::Context& context : on_each_instruction_set()) {
    float sum = 0;
    context.check(ts_gemm_bin(context.get(), 1, 1, k, signs.get(), k, terms.get(), 1, &sum, 1));
    EXPECT_EQ(sum, -38);
  }
}

}  // namespace
}  // namespace tilesmith
