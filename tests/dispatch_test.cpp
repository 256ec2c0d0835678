#include "runtime/dispatch.h"

#include "tests/support.h"

namespace tilesmith {
namespace {

const std::string layer = "conv c=8 h=8 w=8 filters=8 size=3";

std::string chosen(const std::string& problem, Isa isa, int threads) {
  const Key key = parse_problem(layer).key;
  const std::vector<KernelEntry> tuned{{{{key, key}, Accuracy::standard, Isa::avx512, 1}, {}, "one thread"},
                                       {{{key, key}, Accuracy::standard, Isa::avx512, 8}, {}, "eight threads"},
                                       {{{key, key}, Accuracy::standard, Isa::avx2, 8}, {}, "avx2"}};
  const Pattern any = parse_pattern(parse_line("conv"));
  const std::vector<KernelEntry> generic{{{any, Accuracy::standard, Isa::avx2}, {}, "generic standard"},
                                         {{any, Accuracy::strict, Isa::baseline}, {}, "generic strict"}};
  return choose_kernel({tuned, generic}, parse_problem(problem), isa, threads).description;
}

TEST(Dispatch, TakesTheNearestThreadCount) {
  EXPECT_EQ(chosen(layer, Isa::avx512, 2), "one thread");
  EXPECT_EQ(chosen(layer, Isa::avx512, 6), "eight threads");
}

TEST(Dispatch, NeverTakesInstructionsThatTheCpuLacks) {
  EXPECT_EQ(chosen(layer, Isa::avx2, 1), "avx2");
  EXPECT_EQ(chosen(layer, Isa::baseline, 1), "generic strict");
}

TEST(Dispatch, NeverTakesALessAccurateKernel) {
  EXPECT_EQ(chosen(layer + " accuracy=strict", Isa::avx512, 1), "generic strict");
  EXPECT_EQ(chosen(layer + " accuracy=fast", Isa::avx512, 1), "one thread");
}

TEST(Dispatch, AnyOtherKeyMisses) {
  EXPECT_EQ(chosen(layer + " pad=0x0x0x1", Isa::avx512, 1), "generic standard");
  EXPECT_THAT(error_of([] { chosen("gemm m=1 n=1 k=1", Isa::avx512, 1); }),
              HasSubstr("no kernel for 'gemm m=1 n=1 k=1'"));
}

}  // namespace
}  // namespace tilesmith
