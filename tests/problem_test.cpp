#include <rapidcheck.h>

#include "runtime/problem/conv.h"
#include "tests/support.h"

namespace tilesmith {
namespace {

std::string canonical(std::string_view text) { return to_text(parse_problem(text)); }

TEST(Problem, CanonicalTextOrdersKeysAndDropsDefaults) {
  EXPECT_EQ(canonical("gemm m=40000 n=1 k=40000 batch=2 stride_a=0 stride_b=40000"),
            "gemm m=40000 n=1 k=40000 batch=2 stride_a=0");
  EXPECT_EQ(canonical("gemm k=3 n=2 m=1 trans=nn alpha=1 beta=0 lda=3 type=f32 device=cpu"),
            "gemm m=1 n=2 k=3");
  EXPECT_EQ(canonical("GEMM M = 1,\tn=2 k=3 trans=CN lda=8 beta=+0.50 # note"),
            "gemm m=1 n=2 k=3 trans=tn lda=8 beta=0.5");
  EXPECT_EQ(
      canonical(
          "conv c=1 h=9 w=9 filters=2 size=3x3 stride=1x2 pad=1x2x1x2 layout=NHWC accuracy=fast groups=1"),
      "conv c=1 h=9 w=9 filters=2 size=3 stride=1x2 pad=1x2 layout=nhwc accuracy=fast");
}

TEST(Problem, ScalarsKeepThePrecisionOfTheirType) {
  EXPECT_EQ(parse_problem("gemm m=1 n=1 k=1 alpha=0.1").alpha, double{0.1F});
  EXPECT_EQ(parse_problem("gemm m=1 n=1 k=1 type=f64 alpha=0.1").alpha, 0.1);
  EXPECT_EQ(canonical("gemm m=1 n=1 k=1 alpha=1e-3-2e+1J beta=-0.1i trans=CN type=c32"),
            "gemm m=1 n=1 k=1 trans=cn type=c32 alpha=0.001-20i beta=0-0.1i");
  EXPECT_EQ(canonical("gemm_bin const=A k=3 n=2 m=1 type=f32"), "gemm_bin m=1 n=2 k=3 const=a");
}

TEST(Problem, EpiloguesKeepTheirValuesOutOfTheKey) {
  EXPECT_EQ(canonical("gemm residual=AFTER_ACT act=Clip:-0.50:+6 bias=n m=1 n=2 k=3"),
            "gemm m=1 n=2 k=3 bias=n act=clip:-0.5:6 residual=after_act");
  EXPECT_EQ(parse_problem("gemm m=1 n=2 k=3 act=leaky:0.1").key,
            parse_problem("gemm m=1 n=2 k=3 act=leaky:0.2").key);
}

TEST(Problem, GroupsDilationAndSlicesShapeTheOperands) {
  const Key key =
      parse_problem("conv c=6 h=9 w=9 filters=4 size=3x2 dilation=2x3 groups=2 layout=nhwc out_channels=10")
          .key;
  EXPECT_EQ(operand_bytes(key)[Operand::weights], 4 * 3 * 3 * 2 * sizeof(float));
  EXPECT_EQ(operand_bytes(key)[Operand::out], (29 * 10 + 4) * sizeof(float));
  EXPECT_EQ(flops_of(key), 2.0 * 5 * 6 * 4 * 3 * 3 * 2);
}

TEST(Problem, TheLiveLayerLacksTheOuterTapsThatMeetOnlyPadding) {
  using namespace conv;
  const Key key = parse_problem("conv c=1 h=33 w=2 filters=1 size=3x7 pad=36x3 dilation=36x1").key;
  EXPECT_EQ(std::tuple(key[size_h], key[size_w], key[pad_top], key[pad_left], key[pad_right], key[first_tap]),
            std::tuple(1, 3, 0, 1, 1, 9));
  EXPECT_EQ(operand_bytes(key)[Operand::weights], 21 * sizeof(float));
}

TEST(Problem, AColumnIsLiveAsARow) {
  const std::string text = "conv c=1 h=512 w=1 filters=1 size=5x1 stride=2x1";
  const Key key = parse_problem(text).key;
  EXPECT_EQ(std::tuple(key[conv::out_h], key[conv::out_w], key[conv::size_w], key[conv::stride_w]),
            std::tuple(1, 254, 5, 2));
  EXPECT_EQ(tensors_of(key)[Operand::out].shape[2], 254);
  EXPECT_EQ(canonical(text), text);
}

TEST(Problem, OutputSizeAndFlopsFollowPaddingAndStride) {
  const Key key = parse_problem("conv c=3 h=224 w=100 filters=64 size=7x3 stride=2 pad=3x0x3x1").key;
  EXPECT_EQ(key[conv::given::out_h], 112);
  EXPECT_EQ(key[conv::given::out_w], 50);
  EXPECT_EQ(flops_of(key), 2.0 * 112 * 50 * 64 * 3 * 7 * 3);
}

TEST(Problem, ErrorsNameTheirCause) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"", "the operation must be one of"},
      {"gem m=1", "not \"gem\""},
      {"m=1 n=1 k=1", "expected an operation"},
      {"gemm m=1 n=1", "needs a value for k"},
      {"gemm m=1 n=1 k=1 q=2", "no key \"q\""},
      {"gemm m=1 m=1 n=1 k=1", "m is given twice"},
      {"gemm m= n=1 k=1", "m has no value"},
      {"gemm m=-1 n=1 k=1", "m must be a whole number"},
      {"gemm m=1e99 n=1 k=1", "m must be a whole number"},
      {"gemm m=1,024 n=1 k=1", "found \"024\""},
      {"gemm m=1 n=1 k=1 alpha=0,5", "found \"5\""},
      {"gemm m=1 n=1 k=1 alpha=+-1", "alpha must be a finite number"},
      {"gemm m=1 n=1 k=1 # first\ngemm m=2", "found \"gemm\""},
      {"gemm m=40000 n=1 k=40000 batch=2", "stride_a is past the limit"},
      {"conv c=1 h=1 w=1 filters=1 size=1 stride=1x300000000", "a stride may be 1024"},
      {"gemm m=1 n=1 k=1 alpha=nan", "alpha must be a finite number"},
      {"gemm m=1 n=1 k=1 trans=x", "trans must be one of"},
      {"gemm m=4 n=1 k=2 trans=tn lda=3", "lda=3 is less than the 4"},
      {"gemm m=1000000000 n=1000000000 k=1", "C is too large"},
      {"gemm m=1 n=1 k=1 accuracy=tf32", "needs device=cuda"},
      {"gemm m=2 n=2 k=1 batch=2 stride_c=3", "stride_c=3 puts"},
      {"gemm m=1 n=1 k=1 type=f8", "type must be one of f32, f64, c32, c64, bf16, f16"},
      {"gemm m=1 n=1 k=1 type=f16 out_type=bf16", "it must be f16 or f32"},
      {"trtri n=1 type=bf16", "type=bf16 is not supported"},
      {"conv c=1 h=1 w=1 filters=1 size=1 type=f64", "type=f64 is not supported"},
      {"gemm m=1 n=1 k=1 alpha=1+2i", "alpha must be a finite number"},
      {"gemm m=1 n=1 k=1 alpha=1e60", "alpha must be a finite number"},
      {"gemm m=1 n=1 k=1 type=c32 beta=1+i2", "such as 2, 0.5i or 1-2i"},
      {"gemm m=1 n=1 k=1 type=c64 act=relu", "complex numbers have no activation"},
      {"gemm m=1 n=1 k=600000000 type=c32", "k is past the limit of 536870912"},
      {"gemm m=1 n=40000 k=40000 const=b", "the constant matrix is too large"},
      {"gemm m=1 n=1 k=1 type=f64 bias=n device=cuda", "only type=f32, bf16 and f16 take bias"},
      {"gemm m=1 n=1 k=1 type=f64 accuracy=tf32 device=cuda", "needs type=f32"},
      {"gemm_bin m=1 n=1 k=1 const=b", "const must be one of none, a"},
      {"gemm_bin m=1 n=1 k=1 beta=0", "no key \"beta\""},
      {"conv c=1 h=2 w=2 filters=1 size=3", "does not fit"},
      {"conv c=1 h=6 w=9 filters=1 size=3 dilation=3", "spans 7x7 does not fit"},
      {"conv c=5 h=9 w=9 filters=4 size=3 groups=2", "c=5 is not divisible by groups=2"},
      {"conv c=4 h=9 w=9 filters=2 size=3 groups=4", "filters=2 is not divisible by groups=4"},
      {"conv c=4 h=9 w=9 filters=8 size=3 out_channels=7", "out_channels=7 cannot hold filters=8"},
      {"gemm m=1 n=1 k=1 act=leaky", "expected act=leaky:SLOPE"},
      {"gemm m=1 n=1 k=1 act=relu:6", "expected act=relu, not"},
      {"gemm m=1 n=1 k=1 act=clip:0:", "clip's HIGH must be a finite number"},
      {"gemm m=1 n=1 k=1 act=clip:6:0", "is above its HIGH"},
      {"gemm m=1 n=1 k=1 act=tanh", "act must be one of"},
      {"conv c=1 h=9 w=9 filters=1 size=3 pad=1x2x3", "pad takes 1, 2 or 4 numbers"},
      {"conv3d c=1 d=9 h=9 w=9 filters=1 size=3 pad=1x2", "pad takes 1, 3 or 6 numbers"},
      {"conv3d c=1 d=2 h=9 w=9 filters=1 size=3", "spans 3 does not fit in the padded input's 2"},
      {"conv_transpose c=1 h=2 w=2 filters=1 size=3 pad=2", "pad cuts all of the output's 4"},
      {"conv_transpose c=1 h=2 w=2 filters=1 size=3 stride=2 dilation=2", "but not both"},
      {"attention queries=1 keys=1 depth=1 alpha=0", "alpha must not be 0"},
      {"attention queries=2 keys=3 depth=4 batch=2 stride_k=5", "stride_k=5 puts"},
      {"attention queries=1 keys=5000000 depth=1", "4194304 at most"},
      {"conv c=1 h=9 w=9 filters=1 size=3x", "size must be a whole number"},
      {"conv c=1 h=9 w=9 filters=1 size=3 out_w=7", "no key \"out_w\""},
      {"conv c=1 h=1073741824 w=9 filters=1 size=1 pad=1073741824", "the padded image is too large"},
  };
  for (const auto& [text, cause] : cases)
    EXPECT_THAT(error_of([&] { parse_problem(text); }), HasSubstr(cause)) << text;
}

TEST(Problem, CanonicalTextReadsBackAsTheSameProblem) {
  EXPECT_TRUE(rc::check([](unsigned seed) {
    std::mt19937 random(seed);
    const Problem problem = random_problem(*operations()[seed % operations().size()], random);
    const Problem again = parse_problem(to_text(problem));
    RC_ASSERT(again.key == problem.key && again.beta == problem.beta);
  }));
}

TEST(Problem, DamagedTextIsAnErrorOrAValidProblem) {
  EXPECT_TRUE(rc::check([](unsigned seed, const std::string& noise) {
    std::mt19937 random(seed);
    std::string text = to_text(random_problem(*operations()[seed % operations().size()], random));
    text.replace(random() % text.size(), random() % 3, noise.substr(0, 3));
    Problem problem;
    if (error_of([&] { problem = parse_problem(text); }) == "no error")
      RC_ASSERT(parse_problem(to_text(problem)).key == problem.key);
  }));
}

TEST(Pattern, MatchesRangesAndLeavesOtherKeysFree) {
  const Pattern pattern = parse_pattern(parse_line("conv size=3 c=16.. pad=0..1"));
  EXPECT_TRUE(pattern.matches(parse_problem("conv c=16 h=5 w=99 filters=7 size=3 pad=1x0 stride=2").key));
  EXPECT_FALSE(pattern.matches(parse_problem("conv c=15 h=5 w=99 filters=7 size=3").key));
  EXPECT_FALSE(pattern.matches(parse_problem("conv c=16 h=5 w=99 filters=7 size=3x1").key));
  EXPECT_FALSE(pattern.matches(parse_problem("conv c=16 h=5 w=99 filters=7 size=3 pad=0x0x0x2").key));
  EXPECT_FALSE(pattern.matches(parse_problem("gemm m=16 n=3 k=3").key));
}

}  // namespace
}  // namespace tilesmith
