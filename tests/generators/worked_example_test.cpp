// The algorithm that docs/adding-an-algorithm.md walks through.
#include "generators/ops/algorithm.h"
#include "runtime/problem/range.h"
#include "tests/generators/small_kernel.h"
#include "tests/random_problem.h"
#include "tuner/search/space.h"

namespace tilesmith {

namespace gemm {
extern const Algorithm rows;
}

namespace {

TEST(WorkedExample, IsRight) {
  std::mt19937 random(1);
  for (int left = 12; left > 0;) {
    const Problem problem = random_problem(gemm::operation(), random);
    const Space space(gemm::rows, problem, {.isa = host_isa()}, {});
    if (space.knobs().empty()) continue;
    Schedule schedule = space.seeds().at(0).schedule;
    schedule.set("vectors", space.knobs()[0].values[left-- % 3]);
    const SmallKernel kernel(pattern_of(problem), host_isa(),
                             [&](KernelBuilder& builder) { gemm::rows.generate(builder, schedule); });
    EXPECT_NO_THROW(Verifier(problem).verify(kernel.load(), true, 2)) << to_text(problem);
  }
}

TEST(WorkedExample, IsWhatTheManualShows) {
  EXPECT_THAT(read_file(SOURCE_DIR "/docs/adding-an-algorithm.md"),
              testing::HasSubstr(read_file(SOURCE_DIR "/examples/algorithm/rows.cpp")));
}

}  // namespace
}  // namespace tilesmith
