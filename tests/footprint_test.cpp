// The memory that kernels ask for.

#include "tests/support.h"
#include "tuner/compile/compiler.h"
#include "tuner/measure/testbed.h"

namespace tilesmith {
namespace {

// Real layers, the same with ten times the area or the batch, and extremes of shape.
std::vector<Problem> layers() {
  std::vector<Problem> problems;
  for (const char* layer :
       {"c=64 filters=64 size=3 pad=1", "c=1024 filters=2048 size=3 pad=1", "c=3 filters=96 size=11 stride=4",
        "c=2048 filters=256 size=3 pad=36 dilation=36", "c=8 filters=4096 size=1",
        "c=512 filters=1024 size=1 stride=2", "c=96 filters=256 size=5 pad=2",
        "c=960 filters=960 size=7 pad=3 groups=960", "c=256 filters=256 size=3 stride=2 pad=1 groups=32"}) {
    for (const char* image : {"h=14 w=14", "h=14 w=14 batch=10", "h=56 w=56", "h=177 w=177", "h=11 w=3000"}) {
      for (const char* rest : {"layout=nhwc", "layout=nchw", "layout=nhwc residual=after_act"})
        problems.push_back(parse_problem(fmt::format("conv {} {} {}", layer, image, rest)));
    }
  }
  problems.push_back(
      parse_problem("conv c=16 h=1 w=20000 filters=16 groups=16 size=3 stride=16 dilation=36 pad=300 batch=4"));
  problems.push_back(
      parse_problem("conv c=2 h=1025 w=1025 filters=2 groups=2 size=2 stride=1024 dilation=1024"));
  for (const std::string layout : {"nchw", "nhwc"})
    problems.push_back(
        parse_problem("conv c=64 h=1 w=70000 filters=64 size=1x3 pad=0x2048 dilation=2048 layout=" + layout));
  problems.push_back(parse_problem("conv c=8192 h=10 w=10 filters=8 size=3 pad=1 layout=nhwc"));
  return problems;
}

void expect_workspace_within_limit(const Compiler& compiler, const KernelSpec& kernel, const Problem& problem) {
  const Kernel loaded = load_kernel(compiler.loadable(kernel));
  const auto bytes = operand_bytes(problem.key);
  for (const int threads : {1, 2, 16}) {
    EXPECT_LE(workspace_bytes(sizes_of(loaded, problem.key, threads), threads),
              2 * bytes[Operand::x] + bytes[Operand::out] + threads * 4'000'000)
        << to_text(problem) << " on " << threads << " threads by " << to_text(kernel.schedule);
  }
}

double live_weight_bytes(const Key& key) {
  using namespace conv;
  const auto bytes = static_cast<double>(operand_bytes(key)[Operand::weights]);
  return key[0] != id ? bytes : bytes * key[size_h] * key[size_w] / key[given::size_h] / key[given::size_w];
}

void expect_known_growth(const Problem& problem, const Schedule& schedule, const Compiler& compiler) {
  const Kernel kernel = load_kernel(compiler.loadable(tuned_kernel(problem, schedule, host_isa(), 2)));
  EXPECT_NEAR(
      static_cast<double>(sizes_of(kernel, problem.key, 1).packed_bytes) / live_weight_bytes(problem.key),
      weight_layout(problem.key, schedule).growth, 1e-9)
      << to_text(problem) << " by " << to_text(schedule);
}

TEST(Footprint, GenericKernelsKeepTheWorkspaceLimit) {
  const Compiler compiler(built());
  const Catalogue generic(built());
  for (Problem problem : layers()) {
    for (const Accuracy accuracy : {Accuracy::strict, Accuracy::standard}) {
      problem.accuracy = accuracy;
      expect_workspace_within_limit(compiler, generic.kernel_for(problem, host_isa()), problem);
    }
  }
}

TEST(Footprint, GemmTakesUnder16MegabytesAThreadAtAnySize) {
  const Compiler compiler(built());
  const Catalogue generic(built());
  std::mt19937 random(1);
  for (const char* text :
       {"gemm m=100000 n=100000 k=100000 type=c64 trans=cc", "gemm m=3 n=9000000 k=9000 trans=tt type=f64",
        "gemm m=9000000 n=2 k=9000 trans=tn bias=n act=relu", "gemm m=60 n=60 k=400000000 type=f64 trans=tn",
        "gemm m=9000 n=9000 k=9000 batch=900 bias=n residual=after_act type=f64",
        "gemm_bin m=900000 n=9000 k=90000"}) {
    Problem problem = parse_problem(text);
    std::vector kernels{generic.kernel_for(problem, host_isa())};
    problem.accuracy = Accuracy::fast;
    for (const Space& space : spaces_for(problem, {.isa = host_isa(), .threads = 2})) {
      if (space.algorithm().name != "strassen")
        kernels.push_back(tuned_kernel(problem, random_schedule(space, random), host_isa(), 2));
    }
    for (const KernelSpec& kernel : kernels) {
      for (const int threads : {1, 16}) {
        EXPECT_LT(
            workspace_bytes(sizes_of(load_kernel(compiler.loadable(kernel)), problem.key, threads), threads),
            threads * 16'000'000)
            << text << " by " << to_text(kernel.schedule);
      }
    }
  }
}

TEST(Footprint, ProductsAnd16BitLayersKnowTheirWeightsSize) {
  const Compiler compiler(built());
  std::mt19937 random(1);
  for (const char* text :
       {"gemm m=100 n=9 k=17 trans=nt const=a accuracy=fast", "gemm m=3 n=37 k=70 type=c64 const=b",
        "gemm m=30 n=37 k=71 type=bf16 const=b", "conv c=17 h=9 w=9 filters=21 size=3 type=bf16 accuracy=fast",
        "gemm_bin m=30 n=9 k=70 const=a"}) {
    const Problem problem = parse_problem(text);
    for (const Space& space : spaces_for(problem, {.isa = host_isa()}))
      expect_known_growth(problem, random_schedule(space, random), compiler);
  }
}

TEST(Footprint, SampledSchedulesKeepItAndKnowTheirWeightsSize) {
  const Compiler compiler(built());
  std::vector<Problem> problems = layers();
  std::mt19937 random(1);
  std::ranges::shuffle(problems, random);
  for (Problem problem : std::span(problems).first(samples(6))) {
    problem.accuracy = Accuracy::fast;
    for (const Space& space : spaces_for(problem, {.isa = host_isa(), .threads = 2})) {
      if (space.seeds().empty()) continue;
      const Schedule schedule = random_schedule(space, random);
      expect_workspace_within_limit(compiler, tuned_kernel(problem, schedule, host_isa(), 2), problem);
      expect_known_growth(problem, schedule, compiler);
    }
  }
}

}  // namespace
}  // namespace tilesmith
