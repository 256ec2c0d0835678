// The generators' conversions against the verifier's, which are worked out in another way.
#include <bit>

#include "runtime/problem/text.h"
#include "tests/generators/small_kernel.h"
#include "tuner/verify/half.h"

namespace tilesmith {
namespace {

template <typename To, typename From>
std::vector<To> converted(const std::vector<From>& values, Isa isa, Halide::Type from, Halide::Type to) {
  const auto count = static_cast<int>(values.size());
  const SmallKernel kernel(parse_kernel_pattern(parse_line("gemm")), isa, [&](KernelBuilder& builder) {
    const Expr index = vec * 4 + lane;
    Nest(builder.output({{count}}, address_of(Operand::out), to), {{{vec, count / 4}}})
        .store({{{lane, 4, Run::vectorized}}}, {index},
               builder.input(address_of(Operand::x), {{count}}, from)({index}));
  });
  std::vector<To> out(values.size(), To(0));
  const Key key{};
  run_kernel(kernel.load(), {.operands = {values.data(), nullptr, out.data()}, .key = &key}, {}, nullptr, {});
  return out;
}

bool are_same(float one, float other) {
  return std::isnan(one) ? std::isnan(other) : std::bit_cast<uint32_t>(one) == std::bit_cast<uint32_t>(other);
}

template <typename Narrow>
void expect_exact_conversions(Halide::Type type, Isa isa) {
  std::vector<Narrow> all;
  all.reserve(1 << 16);
  for (int bits = 0; bits < 1 << 16; ++bits) all.push_back(std::bit_cast<Narrow>(static_cast<uint16_t>(bits)));
  const std::vector<float> widened = converted<float>(all, isa, type, Halide::Float(32));
  for (size_t i = 0; i < all.size(); ++i) ASSERT_TRUE(are_same(widened[i], all[i])) << type << ' ' << i;

  // Every tie of either type, and the floats on each side of it. Arithmetic gives only quiet NaNs.
  std::vector<float> floats;
  for (uint32_t high = 0; high < 1 << 20; ++high) {
    for (const uint32_t low : {0U, 1U, 0xFFFU}) {
      const uint32_t bits = high << 12 | low;
      floats.push_back(std::bit_cast<float>(std::isnan(std::bit_cast<float>(bits)) ? bits | 0x400000 : bits));
    }
  }
  const std::vector<Narrow> rounded = converted<Narrow>(floats, isa, Halide::Float(32), type);
  for (size_t i = 0; i < floats.size(); ++i) {
    if (!are_same(rounded[i], Narrow(floats[i]))) FAIL() << type << ' ' << floats[i];
  }
}

TEST(HalfFloats, EveryValueIsReadExactlyAndRoundedToTheNearest) {
  for (const Isa isa : {Isa::baseline, host_isa()}) {
    expect_exact_conversions<BFloat16>(Halide::BFloat(16), isa);
    expect_exact_conversions<Float16>(Halide::Float(16), isa);
  }
}

TEST(HalfFloats, TheVerifiersHaveTheStandardsBits) {
  const auto bits = [](auto half) { return std::bit_cast<uint16_t>(half); };
  EXPECT_EQ(bits(Float16(1)), 0x3C00);
  EXPECT_EQ(bits(Float16(-65519)), 0xFBFF);
  EXPECT_EQ(bits(Float16(65520)), 0x7C00);
  EXPECT_EQ(bits(Float16(0x1p-24)), 1);
  EXPECT_EQ(bits(BFloat16(3.14159)), 0x4049);
  EXPECT_EQ(BFloat16(257), 256);
  EXPECT_EQ(BFloat16(259), 260);
}

}  // namespace
}  // namespace tilesmith
