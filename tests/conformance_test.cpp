// Every algorithm, over sampled schedules and awkward problems. An algorithm is tested by being listed.
#include "runtime/dispatch.h"
#include "tests/support.h"
#include "tuner/library/compiler.h"
#include "tuner/measure/failure.h"
#include "tuner/measure/measurer.h"
#include "tuner/search/space.h"

namespace tilesmith {
namespace {

struct Subject {
  const Operation* operation;
  const Algorithm* algorithm;
  Isa isa;
};

std::vector<Subject> subjects() {
  std::vector<Subject> all;
  for (int id = 0; id < std::ssize(operations()); ++id) {
    for (const Algorithm* algorithm : algorithms_for({id})) {
      for (const Isa isa : runnable_isas()) all.push_back({operations()[id], algorithm, isa});
    }
  }
  return all;
}

// CONFORMANCE_ROUNDS=10 samples ten times as many.
int samples(int usual) {
  const char* rounds = std::getenv("CONFORMANCE_ROUNDS");
  return usual * (rounds == nullptr ? 1 : std::stoi(rounds));
}

Schedule random_schedule(const Space& space, std::mt19937& random) {
  Schedule schedule{.word = std::string(space.algorithm().name)};
  do {
    for (const Knob& knob : space.knobs()) schedule.set(knob.name, knob.values[random() % knob.values.size()]);
  } while (!space.estimate(schedule));
  return schedule;
}

void expect_right(const Compiler& compiler, const KernelSpec& kernel, const Problem& problem, int threads) try {
  Measurer(built(), problem, threads, 0).verify(compiler.loadable(kernel));
} catch (const KernelFailure& failure) {
  ADD_FAILURE() << fmt::format("'{}' on {} threads by '{}': {}: {}", to_text(problem), threads,
                               to_text(kernel.schedule), failure.status(), failure.what());
}

using Conformance = testing::TestWithParam<Subject>;

TEST_P(Conformance, SampledSchedulesAreRight) {
  const auto [operation, algorithm, isa] = GetParam();
  const Compiler compiler(built());
  std::mt19937 random(static_cast<int>(isa));
  for (int left = samples(isa == host_isa() ? 20 : 6); left > 0;) {
    Problem problem = random_problem(*operation, random);
    // Which schedules also meet a stricter level is for the tuner's verification to find.
    if (algorithm->accuracy != Accuracy::strict) problem.accuracy = Accuracy::fast;
    const int tuned_threads = 1 + left % 2;
    const std::vector<Space> spaces =
        spaces_for(problem, {.isa = isa, .threads = tuned_threads}, algorithm->name);
    if (spaces.empty()) continue;
    expect_right(compiler, tuned_kernel(problem, random_schedule(spaces[0], random), isa, tuned_threads),
                 problem, 1 + left % 3);
    --left;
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
  for (const KernelSpec& kernel : generic_kernels(built())) {
    if (kernel.serves.isa != GetParam()) continue;
    for (int left = samples(12); left > 0;) {
      const Problem problem = random_problem(operation_of(kernel.serves.pattern.low), random);
      if (can_serve(kernel.serves, problem, GetParam()))
        expect_right(compiler, kernel, problem, 1 + left-- % 5);
    }
  }
}

TEST_P(GenericKernels, KeepThePromiseOnLargeLayersAndOnManyChannels) {
  const Compiler compiler(built());
  const std::vector<KernelSpec> generic = generic_kernels(built());
  for (const char* text :
       {"conv c=2048 h=14 w=14 filters=96 size=3 pad=1 layout=nhwc",
        "conv c=16 h=200 w=301 filters=40 size=3 pad=1", "conv c=64 h=100 w=100 filters=64 size=3 layout=nhwc",
        "conv c=600 h=9 w=9 filters=300 size=5 stride=2", "gemm m=1100 n=1030 k=1500 trans=tn beta=1"}) {
    const Problem problem = parse_problem(text);
    expect_right(compiler, generic_kernel_for(generic, problem, GetParam()), problem, 2);
  }
}

TEST_P(GenericKernels, ServeEveryProblemAtEveryAccuracy) {
  const std::vector<KernelSpec> generic = generic_kernels(built());
  std::mt19937 random(2);
  for (int i = 0; i < 3000; ++i) {
    Problem problem = random_problem(*operations()[i % operations().size()], random);
    problem.accuracy = Accuracy::strict;
    const KernelSpec& kernel = generic_kernel_for(generic, problem, GetParam());
    ASSERT_EQ(kernel.serves.isa, GetParam()) << to_text(problem);
    ASSERT_EQ(kernel.algorithm().accuracy, Accuracy::strict) << to_text(problem);
  }
}

INSTANTIATE_TEST_SUITE_P(All, GenericKernels, testing::ValuesIn(runnable_isas()),
                         [](const auto& info) { return std::string(to_text(info.param)); });

TEST(Compiler, GivesTheSameObjectEachTime) {
  const Problem problem = parse_problem("conv c=20 h=9 w=9 filters=40 size=3");
  const Schedule schedule = spaces_for(problem, {.isa = Isa::avx2}, "winograd")[0].seeds()[0].schedule;
  const KernelSpec kernel = tuned_kernel(problem, schedule, Isa::avx2, 1);
  const std::string first = read_file(Compiler(built()).object(kernel));
  EXPECT_GT(first.size(), 1000);
  EXPECT_TRUE(first == read_file(Compiler(built()).object(kernel)));
}

}  // namespace
}  // namespace tilesmith
