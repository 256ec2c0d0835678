// Every algorithm, over sampled schedules and awkward problems. An algorithm is tested by being listed.
#include "runtime/dispatch.h"
#include "runtime/memory.h"
#include "tests/support.h"
#include "tuner/compile/compiler.h"
#include "tuner/measure/failure.h"
#include "tuner/measure/measurer.h"
#include "tuner/measure/testbed.h"

namespace tilesmith {
namespace {

// This CPU's tiers, and NEON under emulation.
std::vector<Isa> testable_isas() {
  std::vector<Isa> isas(all_isas.begin(), all_isas.end());
  std::erase_if(isas, [](Isa isa) { return isa != Isa::neon && !can_run(host_isa(), isa); });
  return isas;
}

struct Subject {
  const Operation* operation;
  const Algorithm* algorithm;
  Isa isa;
};

std::vector<Subject> subjects() {
  std::vector<Subject> all;
  for (int id = 0; id < std::ssize(operations()); ++id) {
    for (const Algorithm* algorithm : algorithms_for({id})) {
      for (const Isa isa : testable_isas()) all.push_back({operations()[id], algorithm, isa});
    }
    Key on_gpu{id};
    on_gpu[device_field] = on_cuda;
    for (const Algorithm* algorithm : algorithms_for(on_gpu))
      all.push_back({operations()[id], algorithm, Isa::cuda});
  }
  return all;
}

void expect_right(const Compiler& compiler, const KernelSpec& kernel, const Problem& problem, int threads) try {
  const bool is_emulated = kernel.serves.isa == Isa::neon;
  Measurer measurer(is_emulated ? fs::path(BINARY_DIR "/tests/emulated-measure") : built().measure_worker,
                    problem, threads, 0);
  // The usual time limit is for real processors. Emulated, a long activation can take seconds a call.
  if (is_emulated) measurer.expect(5);
  measurer.verify(compiler.loadable(kernel));
  if (has_range(problem)) measurer.sweep(compiler.loadable(kernel));
} catch (const KernelFailure& failure) {
  ADD_FAILURE() << fmt::format("'{}' on {} threads by '{}': {}: {}", to_text(problem), threads,
                               to_text(kernel.schedule), failure.status(), failure.what());
}

// ptxas, where there is a toolkit, is the compiler that the driver has.
void expect_ptx(const KernelSpec& kernel) {
  const Compiler compiler(built());
  const std::string object = read_file(compiler.object(kernel));
  const size_t start = object.find(".version");
  if (start == std::string::npos) {
    EXPECT_THAT(object, HasSubstr("tilesmith_cublas")) << to_text(kernel.schedule);
    return;
  }
  const std::string ptx = object.substr(start, object.find('\0', start) - start);
  EXPECT_THAT(ptx, HasSubstr(".entry"));
  EXPECT_THAT(ptx, testing::Not(HasSubstr(".local")))
      << "its sums left the registers: " << to_text(kernel.schedule);
  if (std::string_view(PTXAS_PROGRAM).ends_with("NOTFOUND")) return;
  const TemporaryFolder folder;
  write_file(folder.path() / "kernel.ptx", ptx);
  run_tool({PTXAS_PROGRAM, "-arch=sm_90", folder.path() / "kernel.ptx", "-o", folder.path() / "kernel.cubin"});
}

// With some of the sizes that may vary as ranges.
Problem with_range(const Problem& problem, std::mt19937& random) try {
  Line line = parse_line(to_text(problem));
  for (const Setting& setting : operation_of(problem.key).settings) {
    const int most = setting.name == "batch" ? 3 : problem.key[setting.field];
    if (setting.may_vary && random() % 2 == 0)
      line.set(setting.name, fmt::format("{}..{}", random() % 2 == 0 ? 1 : (most + 1) / 2, most));
  }
  return parse_problem(line);
} catch (const Error&) {
  return problem;
}

// With more of what is not the weights.
Problem resized(const Problem& problem, std::mt19937& random) {
  Line line = spelled_out(problem);
  const bool is_conv = line.find("h") != nullptr;
  const bool is_a = !is_conv && problem.key[gemm::constant] == gemm::constant_a;
  for (const char* size : is_conv ? std::vector{"h", "w", "batch"} : std::vector{is_a ? "n" : "m"})
    line.set(size, std::to_string(std::stoi(*line.find(size)) + 6 * (random() % 4)));
  for (const char* pitch : {"ldc", "stride_c", is_a ? "ldb" : "lda", is_a ? "stride_b" : "stride_a"})
    line.take(pitch);
  return parse_problem(line);
}

// Below AVX-512, any CPU can run what is meant for vdpbf16ps.
Isa testable_features(Isa tier) {
  return tier == Isa::avx512 ? with_host_extensions(tier) : tier | Isa::extensions;
}

// Of a problem that is `likely`. Gives how many of the `count` it found no problem for.
int untested_samples(const Subject& subject, int count, const std::optional<Pattern>& likely = {}) {
  const auto [operation, algorithm, isa] = subject;
  const Compiler compiler(isa == Isa::cuda ? built_for_opencl() : built());
  std::mt19937 random(static_cast<int>(isa));
  int left = samples(count);
  for (int tries = 0; left > 0 && tries < samples(10000); ++tries) {
    Problem problem = random_problem(*operation, random, likely);
    // Which schedules also meet a stricter level is for the tuner's verification to find.
    if (algorithm->accuracy != Accuracy::strict)
      problem.accuracy = std::max(Accuracy::fast, algorithm->accuracy);
    problem.key[device_field] = isa == Isa::cuda ? on_cuda : on_cpu;
    if (isa == Isa::cuda && !gpu_takes_epilogue(problem.key)) continue;
    if (left % 3 == 0) problem = with_range(problem, random);
    const int tuned_threads = 1 + left % 2;
    const std::vector<Space> spaces = spaces_for(
        problem, {.isa = testable_features(isa), .threads = tuned_threads}, {std::string(algorithm->name)});
    if (spaces.empty() || spaces[0].seeds().empty()) continue;
    const KernelSpec kernel = tuned_kernel(problem, random_schedule(spaces[0], random), isa, tuned_threads);
    expect_right(compiler, kernel, problem, 1 + left % 3);
    if (isa == Isa::cuda) expect_ptx(kernel);
    --left;
  }
  return left;
}

using Conformance = testing::TestWithParam<Subject>;

TEST_P(Conformance, SampledSchedulesAreRight) {
  EXPECT_EQ(untested_samples(GetParam(), GetParam().isa == host_isa() ? 20 : 6), 0)
      << "random_problem() gives nothing that it accepts";
}

// Few of those samples would take two terms in a step.
TEST(Conformance16, SampledSchedulesOnBf16AreRight) {
  for (const auto& [text, algorithm] :
       {std::pair("gemm type=bf16", "packed"), {"conv type=bf16", "im2col"}, {"conv type=bf16", "im2row"}}) {
    const Pattern likely = parse_kernel_pattern(parse_line(text));
    EXPECT_EQ(untested_samples({&operation_of(likely.low), find_algorithm(likely.low, algorithm), host_isa()},
                               12, likely),
              0);
  }
}

INSTANTIATE_TEST_SUITE_P(All, Conformance, testing::ValuesIn(subjects()), [](const auto& info) {
  return fmt::format("{}_{}_{}", info.param.operation->name, info.param.algorithm->name,
                     to_text(info.param.isa));
});

using GenericKernels = testing::TestWithParam<Isa>;

TEST_P(GenericKernels, EachIsRightOnWhatItMayServe) {
  const Compiler compiler(built());
  std::mt19937 random(1);
  const Catalogue generic(built());
  for (const KernelSpec& kernel : generic.kernels()) {
    if (tier_of(kernel.serves.isa) != GetParam()) continue;
    if (!can_run(testable_features(GetParam()), kernel.serves.isa)) continue;
    for (int left = samples(12), tries = 0; left > 0; ++tries) {
      ASSERT_LT(tries, samples(1000000)) << "random_problem() gives nothing for " << kernel.problems;
      const Problem problem =
          random_problem(operation_of(kernel.serves.pattern.low), random, kernel.serves.pattern);
      if (can_serve(kernel.serves, problem, kernel.serves.isa))
        expect_right(compiler, kernel, problem, 1 + left-- % 5);
    }
  }
}

// Plans that share their weights count on it.
TEST(GenericKernelsOfThisCpu, PackAlikeAtEverySizeThatTheWeightsKeyLeavesOut) {
  const Compiler compiler(built());
  const Catalogue generic(built());
  std::mt19937 random(3);
  int compared = 0;
  for (const KernelSpec& kernel : generic.kernels()) {
    const Operation& operation = operation_of(kernel.serves.pattern.low);
    if (kernel.serves.isa != host_isa() || operation.weights_key == nullptr) continue;
    const Kernel loaded = load_kernel(compiler.loadable(kernel));
    for (int tries = 0, left = 4; tries < 3000 && left > 0; ++tries) {
      const Problem one = random_problem(operation, random, kernel.serves.pattern);
      if (!has_weights(one.key) || !can_serve(kernel.serves, one, host_isa())) continue;
      const Problem other = resized(one, random);
      if (!can_serve(kernel.serves, other, host_isa()) ||
          operation.weights_key(one.key) != operation.weights_key(other.key))
        continue;
      const GuardedBuffer weights = make_test_case(one, TestInput::signed_values).weights;
      const auto packed = [&](const Key& key) {
        std::vector<char> bytes(sizes_of(loaded, key, 1).packed_bytes);
        const Memory aligned(std::ssize(bytes));
        std::memset(aligned.data(), 0, bytes.size());
        pack_weights(loaded, key, weights.data(), aligned.data());
        std::memcpy(bytes.data(), aligned.data(), bytes.size());
        return bytes;
      };
      EXPECT_TRUE(packed(one.key) == packed(other.key))
          << kernel.name << ": " << to_text(one) << " and " << to_text(other);
      --left;
      ++compared;
    }
  }
  EXPECT_GT(compared, 100);
}

TEST_P(GenericKernels, KeepThePromiseOnLargeLayersAndOnManyChannels) {
  if (GetParam() == Isa::neon) GTEST_SKIP() << "too slow under emulation";
  const Compiler compiler(built());
  const Catalogue generic(built());
  for (const char* text :
       {"conv c=2048 h=14 w=14 filters=96 size=3 pad=1 layout=nhwc",
        "conv c=16 h=200 w=301 filters=40 size=3 pad=1", "conv c=64 h=100 w=100 filters=64 size=3 layout=nhwc",
        "conv c=600 h=9 w=9 filters=300 size=5 stride=2", "gemm m=1100 n=1030 k=1500 trans=tn beta=1",
        "gemm m=700 n=1030 k=1501 type=bf16 beta=1", "trtri n=1030"}) {
    const Problem problem = parse_problem(text);
    expect_right(compiler, generic.kernel_for(problem, GetParam()), problem, 2);
  }
}

TEST_P(GenericKernels, EachIsRightOnLayersThatAreMostlyPaddingOrOneColumn) {
  const Compiler compiler(built());
  const Catalogue generic(built());
  for (const char* shape :
       {"h=5 w=5 size=3 pad=6 dilation=6", "h=13 w=21 size=3 pad=12 dilation=12",
        "h=2 w=3 size=7 pad=3 stride=2", "h=1 w=40 size=5x4 pad=9x30x1x17 dilation=2x11 stride=3",
        "h=37 w=1 size=5x1 pad=2x0", "h=1 w=1 size=1 pad=3 stride=5"}) {
    for (const char* form : {"groups=1", "groups=12", "groups=3", "layout=nhwc", "groups=12 layout=nhwc",
                             "groups=6 layout=nhwc"}) {
      const Problem problem = parse_problem(fmt::format("conv c=12 filters=12 {} {}", shape, form));
      for (const KernelSpec& kernel : generic.kernels()) {
        if (kernel.serves.isa == GetParam() && can_serve(kernel.serves, problem, GetParam()))
          expect_right(compiler, kernel, problem, 2);
      }
    }
  }
}

// One kernel takes the first four activations at run time, and the next takes the others.
TEST_P(GenericKernels, TakeEachActivationOnEitherSideOfTheShortOnes) {
  const Compiler compiler(built());
  const Catalogue generic(built());
  for (const char* act : {"none", "relu", "leaky:-3", "clip:-1:6", "clip:2:2", "silu"}) {
    const Problem problem = parse_problem(
        fmt::format("conv c=19 h=7 w=9 filters=19 size=3 pad=1 groups=19 layout=nhwc act={}", act));
    expect_right(compiler, generic.kernel_for(problem, GetParam()), problem, 1);
  }
}

TEST_P(GenericKernels, ShareALongBatchOfTinyProductsAmongThreads) {
  const Compiler compiler(built());
  const Problem problem = parse_problem("gemm m=9 n=5 k=7 batch=2003 beta=1");
  expect_right(compiler, Catalogue(built()).kernel_for(problem, GetParam()), problem, 3);
}

TEST_P(GenericKernels, ServeEveryProblemAtEveryAccuracy) {
  const Catalogue generic(built());
  std::mt19937 random(2);
  for (int i = 0; i < 3000; ++i) {
    Problem problem = random_problem(*operations()[i % operations().size()], random);
    problem.accuracy = Accuracy::strict;
    const KernelSpec& kernel = generic.kernel_for(problem, GetParam());
    ASSERT_EQ(kernel.serves.isa, GetParam()) << to_text(problem);
    ASSERT_EQ(kernel.algorithm().accuracy, Accuracy::strict) << to_text(problem);
  }
}

INSTANTIATE_TEST_SUITE_P(All, GenericKernels, testing::ValuesIn(testable_isas()),
                         [](const auto& info) { return std::string(to_text(info.param)); });

TEST(Compiler, KeepsTheCodeAroundAPrefetchPastItsArray) {
  const Problem problem = parse_problem("conv c=12 h=3 w=3 filters=79 size=3 pad=1 accuracy=fast");
  const Schedule schedule = parse_line(
      "winograd tile=3x3 lanes=16 unroll=4 outputs=5x5 block=7 kc=64 nc=16 weights=whole prefetch=weights "
      "fetch=both split=longer guard=off");
  expect_right(Compiler(built()), tuned_kernel(problem, schedule, host_isa(), 1), problem, 1);
}

TEST(Compiler, AddsNothingForTheEmptyBlocksOfASplitSum) {
  const Problem problem = parse_problem("gemm m=7 n=9 k=4161 trans=tn batch=2");
  const Schedule schedule = parse_line(
      "split tile=4x2 lanes=4 unroll=4 kc=64 nc=64 mc=24 order=panels_inside prefetch=none split=longer "
      "pack=none swap=no parts=16");
  expect_right(Compiler(built()), tuned_kernel(problem, schedule, host_isa(), 2), problem, 2);
}

TEST(Compiler, StoresASwappedRowOnceUnderATileOfSeveralVectors) {
  const Schedule schedule = parse_line(
      "packed tile=1x3 lanes=8 unroll=1 kc=64 nc=512 mc=24 order=panels_inside prefetch=out split=rows "
      "pack=b swap=yes");
  for (const char* type : {"f32", "bf16"}) {
    const Problem problem =
        parse_problem(fmt::format("gemm m=1 n=531441 k=1 trans=tn bias=n act=relu beta=3 type={}", type));
    expect_right(Compiler(built()), tuned_kernel(problem, schedule, host_isa(), 2), problem, 1);
  }
}

TEST(Compiler, CutsAComplexSumOnlyBetweenNumbers) {
  const Problem problem = parse_problem("gemm m=3 n=9 k=61 type=c64");
  const Schedule schedule = parse_line(
      "packed tile=3x2 lanes=2 unroll=1 kc=64 nc=64 mc=24 order=panels_inside prefetch=none split=longer "
      "pack=none swap=no");
  expect_right(Compiler(built()), tuned_kernel(problem, schedule, host_isa(), 1), problem, 1);
}

TEST(Compiler, AddsUpTheChainsOfASmallTileInEachDepthBlock) {
  for (const char* type : {"f32", "c64"}) {
    const Problem problem = parse_problem(fmt::format("gemm m=3 n=3 k=203 beta=2 type={}", type));
    const Schedule schedule = parse_line(
        "packed tile=2x1 lanes=4 unroll=4 kc=64 nc=64 mc=24 order=panels_inside prefetch=none split=longer "
        "pack=none swap=no");
    expect_right(Compiler(built()), tuned_kernel(problem, schedule, host_isa(), 1), problem, 1);
  }
}

TEST(Compiler, ShufflesAVectorThatIsAllPadding) {
  const Problem problem = parse_problem("conv c=29 h=20 w=31 filters=1 size=3 stride=2 pad=1");
  const Schedule schedule = parse_line(
      "im2col tile=1x6 lanes=16 unroll=1 kc=64 nc=192 mc=24 order=panels_inside prefetch=left split=longer "
      "pack=patches");
  EXPECT_GT(fs::file_size(Compiler(built()).object(tuned_kernel(problem, schedule, Isa::avx512, 1))), 1000);
}

TEST(Compiler, MultipliesBf16InPairsOnlyForCpusThatSaySo) {
  const Problem problem = parse_problem("gemm m=64 n=64 k=65 type=bf16");
  const Space space = spaces_for(problem, {.isa = parse_isa("avx512_bf16")}, {"packed"})[0];
  EXPECT_TRUE(space.may_pass_peak());
  const Schedule schedule = space.seeds()[0].schedule;
  const KernelSpec kernel = tuned_kernel(problem, schedule, Isa::avx512, 1);
  EXPECT_THAT(run_tool({"objdump", "-d", Compiler(built()).object(kernel)}), HasSubstr("vdpbf16ps"));
  EXPECT_FALSE(can_serve(kernel.serves, problem, Isa::avx512));
  EXPECT_TRUE(can_serve(kernel.serves, problem, Isa::avx512 | Isa::avx512_bf16));
  EXPECT_EQ(spaces_for(problem, {.isa = Isa::avx512}, {"packed"})[0].seeds()[0].schedule.find("kr"), nullptr);
}

TEST(Compiler, CompilesEachGenericCudaKernelToPtx) {
  const Catalogue generic(built());
  for (const KernelSpec& kernel : generic.kernels()) {
    if (kernel.serves.isa == Isa::cuda) expect_ptx(kernel);
  }
}

TEST(Compiler, RefusesAnUnrolledStepThatWouldDropTerms) {
  for (const char* schedule :
       {"direct tile=6x2 lanes=8 unroll=2 kc=384 band=8 order=strips_inside split=longer",
        "winograd tile=6x2 lanes=8 unroll=2 outputs=2x2 block=42 kc=128 nc=32 weights=whole prefetch=none "
        "fetch=none split=longer guard=on"}) {
    const KernelSpec kernel =
        tuned_kernel(parse_problem("conv c=9 h=8 w=8 filters=16 size=3"), parse_line(schedule), Isa::avx2, 1);
    EXPECT_THAT([&] { (void)Compiler(built()).object(kernel); },
                testing::ThrowsMessage<KernelFailure>(HasSubstr("unroll=2 must divide")));
  }
}

TEST(Compiler, GivesTheSameObjectEachTime) {
  const Problem problem = parse_problem("conv c=20 h=9 w=9 filters=40 size=3");
  const Schedule schedule = spaces_for(problem, {.isa = Isa::avx2}, {"winograd"})[0].seeds()[0].schedule;
  const KernelSpec kernel = tuned_kernel(problem, schedule, Isa::avx2, 1);
  const std::string first = read_file(Compiler(built()).object(kernel));
  EXPECT_GT(first.size(), 1000);
  EXPECT_TRUE(first == read_file(Compiler(built()).object(kernel)));
}

}  // namespace
}  // namespace tilesmith
