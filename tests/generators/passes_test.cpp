// Each lowering pass and each marker by itself, so that a new version of Halide fails here first.
#include <fmt/format.h>

#include <numeric>

#include "generators/halide/outline.h"
#include "generators/loops/fold.h"
#include "runtime/problem/gemm.h"
#include "runtime/problem/text.h"
#include "tests/generators/small_kernel.h"

namespace tilesmith {
namespace {

using gemm::m;
using gemm::n;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Floats = std::vector<float>;
using Generator = std::function<void(KernelBuilder&)>;

const Var place("place");
const Loops four_lanes{{{lane, 4, Run::vectorized}}};

SmallKernel compiled(const Generator& generate, Isa isa = host_isa()) {
  return {parse_kernel_pattern(parse_line("gemm type=f32")), isa, generate};
}

// The input counts from 1. The output starts as -1s, and ends at a guard page.
Floats outputs_of(const SmallKernel& kernel, int64_t count, const std::string& sizes = "m=1 n=1") {
  const Key key = parse_problem("gemm k=1 " + sizes).key;
  Floats x(64);
  std::iota(x.begin(), x.end(), 1);
  const GuardedBuffer out = GuardedBuffer::before_guard(count * int64_t{sizeof(float)});
  std::fill_n(out.data<float>(), count, -1);
  run_kernel(kernel.load(), {.operands = {x.data(), nullptr, out.data()}, .key = &key}, {}, nullptr, {});
  return {out.data<float>(), out.data<float>() + count};
}

// One vector, from the input's first two.
Floats vector_of(const std::function<Expr(const Expr& first, const Expr& second)>& formula) {
  return outputs_of(
      compiled([&](KernelBuilder& kernel) {
        const Array x = kernel.input(Operand::x, {{8}});
        Nest(kernel.output({{4}}), {}).store(four_lanes, {lane}, formula(x({lane}), x({lane + 4})));
      }),
      4);
}

void copy_in_vectors(KernelBuilder& kernel, const Expr& count) {
  const Expr index = place * kernel.lanes() + lane;
  Nest(kernel.output({{count}}), {{{place, ceil_div(count, kernel.lanes()), unrolled_up_to(99, count)}}})
      .store({{{lane, kernel.lanes(), Run::vectorized}}, {index < count}}, {index},
             kernel.input(Operand::x, {{count}})({index}));
}

TEST(Markers, ShuffleLanes) {
  EXPECT_THAT(vector_of([](const Expr& a, const Expr& b) { return shuffled(a, b, {7, 0, 4, 2}); }),
              ElementsAre(8, 1, 5, 3));
  EXPECT_THAT(vector_of([](const Expr& a, const Expr&) { return swapped_pairs(a); }), ElementsAre(2, 1, 4, 3));
  EXPECT_THAT(vector_of([](const Expr& a, const Expr& b) { return alternating(a, b); }),
              ElementsAre(1, 6, 3, 8));
}

TEST(Markers, ASealedIndexKeepsItsValue) {
  const SmallKernel kernel = compiled([](KernelBuilder& builder) {
    Nest(builder.output({{3}}), {})
        .store({{{place, 3}}}, {place},
               builder.input(Operand::x, {{64}})({sealed(place * place + builder[n])}));
  });
  EXPECT_THAT(outputs_of(kernel, 3, "m=1 n=5"), ElementsAre(6, 7, 10));
}

TEST(Markers, AWideIndexPasses32Bits) {
  const SmallKernel kernel = compiled([](KernelBuilder& builder) {
    const Expr far = builder.once(Halide::cast<int64_t>(builder[n]) << 33);
    Array x = builder.input(plus_bytes(address_of(Operand::x), -4 * far), {{4}, {2, 1}});
    x.extents.pop_back();
    Nest(builder.output({{4}}), {}).store(four_lanes, {lane}, x({lane, wide_index(far + 2)}));
  });
  EXPECT_THAT(outputs_of(kernel, 4), ElementsAre(3, 4, 5, 6));
}

TEST(Markers, APrefetchIsForTheSecondLevelAndMayPassItsArray) {
  const SmallKernel kernel = compiled([](KernelBuilder& builder) {
    const Array x = builder.input(Operand::x, {{4}});
    Nest(builder.output({{4}}), {}).store(four_lanes, {lane}, prefetching(x({lane}), {{x({1 << 28})}}));
  });
  EXPECT_THAT(kernel.assembly, HasSubstr("prefetcht1"));
  EXPECT_THAT(outputs_of(kernel, 4), ElementsAre(1, 2, 3, 4));
}

TEST(Markers, AValueIsSavedInPassing) {
  const SmallKernel kernel = compiled([](KernelBuilder& builder) {
    const Array x = builder.input(Operand::x, {{4}});
    const Array view = builder.view_of_output({{8}});
    Nest(builder.output({{8}}), {})
        .store(four_lanes, {lane}, saving(x({lane}), 2 * x({lane}), view({lane + 4})));
  });
  EXPECT_THAT(outputs_of(kernel, 8), ElementsAre(1, 2, 3, 4, 2, 4, 6, 8));
}

TEST(Markers, AGateRunsItsLoopsOnceOrNotAtAll) {
  const SmallKernel kernel = compiled([](KernelBuilder& builder) {
    const Array out = builder.output({{3}});
    Nest(out, {{{place, 3}}})
        .gated(builder.input(Operand::x, {{3}})({place}) != 2, {})
        .store({}, {place}, out({place}) + 10);
  });
  EXPECT_THAT(outputs_of(kernel, 3), ElementsAre(9, -1, 9));
}

TEST(Passes, AViewIsReadAsTheOutput) {
  const SmallKernel kernel = compiled([](KernelBuilder& builder) {
    const Array view = builder.view_of_output({{builder[n]}});
    Nest(builder.output({{builder[n]}}), {}).store({{{place, builder[n] - 1}}}, {place + 1}, 2 * view({place}));
  });
  EXPECT_THAT(kernel.statement, Not(ContainsRegex(R"(input[0-9]+\[)")));
  EXPECT_THAT(outputs_of(kernel, 4, "m=1 n=4"), ElementsAre(-1, -2, -4, -8));
}

TEST(Passes, AccumulatorsStayInRegistersAtAnEdge) {
  const SmallKernel kernel = compiled(
      [](KernelBuilder& builder) {
        const Var term("term");
        const Array x = builder.input(Operand::x, {{64}, {builder[m]}});
        const Nest nest(builder.output({{builder[n]}}), {{{place, ceil_div(builder[n], 32)}}});
        const std::vector<Loop> tile{{lane, 16, Run::vectorized}, {vec, 2, Run::unrolled}};
        const Expr index = place * 32 + vec * 16 + lane;
        nest.store({tile, {index < builder[n]}}, {index},
                   folded(nest, tile, {{{term, builder[m]}}}, x({index, term}), Fold::sum));
      },
      Isa::avx512);
  EXPECT_THAT(kernel.assembly, HasSubstr("vaddps"));
  EXPECT_THAT(kernel.assembly, Not(ContainsRegex(R"(zmm[0-9]+, -?[0-9]*\(%r[sb]p)")));
  EXPECT_THAT(kernel.statement, Not(ContainsRegex(R"(folded[$0-9]*\[[^]]*\] if )")));
}

TEST(Passes, ADivisionByASizeIsOneInstruction) {
  const SmallKernel kernel = compiled([](KernelBuilder& builder) {
    const Expr value =
        place / builder[n] * 100 + place % builder[n] + builder.once(builder[m] / builder[n]) * 1000;
    Nest(builder.output({{builder[m]}}), {})
        .store({{{place, builder[m]}}}, {place}, Halide::cast<float>(value));
  });
  EXPECT_THAT(kernel.statement,
              AllOf(HasSubstr("div_round_to_zero"), HasSubstr("mod_round_to_zero"), Not(HasSubstr("/"))));
  EXPECT_THAT(outputs_of(kernel, 3, "m=3 n=2"), ElementsAre(1000, 1001, 1100));
  EXPECT_THAT(outputs_of(kernel, 2, "m=2 n=1"), ElementsAre(2000, 2100));
}

TEST(Passes, AConstantMaskIsHiddenFromLlvm) {
  const SmallKernel kernel =
      compiled([](KernelBuilder& builder) { copy_in_vectors(builder, 21); }, Isa::avx512);
  EXPECT_THAT(kernel.statement, ContainsRegex("<=? .*run_time_zero"));
  EXPECT_THAT(kernel.assembly, AllOf(HasSubstr("{%k"), Not(HasSubstr("vexpand"))));
}

TEST(Passes, WithoutMasksAnEdgeIsStoredInPieces) {
  const Generator copy = [](KernelBuilder& builder) { copy_in_vectors(builder, builder[n]); };
  EXPECT_THAT(compiled(copy, Isa::avx2).assembly, Not(ContainsRegex("vmaskmovps\t%ymm")));
  const SmallKernel kernel = compiled(copy, std::min(host_isa(), Isa::avx2));
  for (int count = 1; count <= 17; ++count) {
    Floats expected(count);
    std::iota(expected.begin(), expected.end(), 1);
    EXPECT_EQ(outputs_of(kernel, count, fmt::format("m=1 n={}", count)), expected);
  }
}

TEST(Passes, AStepThatOverflowsIsWidened) {
  const SmallKernel kernel = compiled([](KernelBuilder& builder) {
    const Expr value = (builder[n] + place) * builder[n] / builder[m];
    Nest(builder.output({{2}}), {}).store({{{place, 2}}}, {place}, Halide::cast<float>(value));
  });
  EXPECT_THAT(outputs_of(kernel, 2, "m=1000000 n=1000000"), ElementsAre(1000000, 1000001));
}

std::vector<int> rounds_seen;

// NOLINTNEXTLINE(misc-use-internal-linkage): a kernel calls it.
extern "C" int tilesmith_note_round(Scratch* /*scratch*/, int round, const float* out) {
  rounds_seen.push_back(round * 10 + static_cast<int>(*out));
  return 0;
}

TEST(Lowering, EachRoundRunsOnceAndCallsTheRuntimeFirst) {
  const SmallKernel kernel = compiled([](KernelBuilder& builder) {
    const Expr round = builder.repeat(builder[n]);
    const Array out = builder.output({{1}});
    Nest(out, {}).store({{{place, 1}}}, {place}, out({place}) + 2);
    builder.call_in_rounds("tilesmith_note_round", {round, address_of(Operand::out)});
  });
  EXPECT_THAT(outputs_of(kernel, 1, "m=1 n=3"), ElementsAre(5));
  EXPECT_THAT(rounds_seen, ElementsAre(-1, 11, 23));
}

TEST(Lowering, AGpuKernelKeepsOnlyItsLaunches) {
  const SmallKernel kernel = compiled(
      [](KernelBuilder& builder) {
        Nest(builder.output({{64}}), {{{lane, 32, Run::gpu_threads}, {place, 2, Run::gpu_blocks}}})
            .store({}, {place * 32 + lane}, 1.0F);
      },
      Isa::cuda);
  EXPECT_THAT(kernel.assembly, AllOf(HasSubstr("tilesmith_launch"), HasSubstr(".entry"),
                                     Not(ContainsRegex("(call|jmp)q?\thalide_"))));
}

TEST(Lowering, TheOutlineCountsEachLoopsRounds) {
  KernelBuilder builder(parse_kernel_pattern(parse_line("gemm type=f32")), Isa::avx2);
  Nest(builder.output({{7}}), {}).store({{{place, 7}}}, {place}, 1.0F);
  EXPECT_EQ(outline_of(lowered(builder.finish(), "kernel"), "kernel_run"),
            "for each place (7)\n  compute out\n");
}

// Halide's counters must stand at the same place for each, so each is hashed in a child.
std::string hash_with(Run run, int stride, int step, float factor, const Expr& offset, Isa isa = Isa::avx2) {
  const TemporaryFolder folder;
  EXPECT_EXIT(
      {
        KernelBuilder builder(parse_kernel_pattern(parse_line("gemm type=f32")), isa);
        const Array x = builder.input(Operand::x, {{4, stride}});
        const Expr scale = builder.once(Halide::cast<float>(builder[n]) * factor);
        Nest(builder.output({{4}}, plus_bytes(address_of(Operand::out), offset)), {})
            .store({{{place, 4, run}}}, {place}, x({sealed(place * step)}) * scale);
        write_file(folder.path() / "hash", hash_of(builder.finish()));
        _exit(0);
      },
      testing::ExitedWithCode(0), "");
  return read_file(folder.path() / "hash");
}

TEST(CodeHash, FollowsEverythingThatAGeneratorSays) {
  const std::string usual = hash_with(Run::serial, 1, 2, 1e-9F, 0);
  EXPECT_EQ(hash_with(Run::serial, 1, 2, 1e-9F, 0), usual);
  for (const std::string& other :
       {hash_with(Run::unrolled, 1, 2, 1e-9F, 0), hash_with(Run::serial, 2, 2, 1e-9F, 0),
        hash_with(Run::serial, 1, 3, 1e-9F, 0), hash_with(Run::serial, 1, 2, 2e-9F, 0),
        hash_with(Run::serial, 1, 2, 1e-9F, 1), hash_with(Run::serial, 1, 2, 1e-9F, 0, Isa::avx512)})
    EXPECT_NE(other, usual);
}

}  // namespace
}  // namespace tilesmith
