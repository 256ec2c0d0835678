#include "tuner/search/search.h"

#include "tests/support.h"
#include "tuner/search/workload_tuner.h"

namespace tilesmith {
namespace {

TEST(Search, FindsAnOptimumThatTheEstimateDoesNotKnow) {
  const Problem problem = parse_problem("gemm m=500 n=500 k=2000");
  Search search(spaces_for(problem, {.isa = Isa::avx512}));
  const Schedule best = parse_line("packed tile=8x3 kc=128 mc=48 order=strips_inside");
  std::set<Schedule> seen;
  for (int trial = 0; trial < 150; ++trial) {
    const Schedule schedule = search.propose().value();
    ASSERT_TRUE(seen.insert(schedule).second);
    double time = 1;
    for (const auto& [name, value] : best.pairs) time *= knob_text(schedule, name) == value ? 1 : 1.2;
    search.record(schedule, time);
  }
  EXPECT_THAT(search.fastest(1)[0].pairs, testing::IsSupersetOf(best.pairs));
}

TEST(Search, EndsWhenASmallSpaceIsExhausted) {
  Search search(
      spaces_for(parse_problem("conv c=1 h=1 w=1 filters=1 size=1"), {.isa = Isa::baseline}, {"direct"}));
  int trials = 0;
  for (; const auto schedule = search.propose(); ++trials) search.record(*schedule, 1);
  EXPECT_GT(trials, 1);
  EXPECT_LT(trials, 50);
}

TEST(Search, StrictAccuracyNeverGetsWinograd) {
  const std::string layer = "conv c=64 h=56 w=56 filters=64 size=3";
  EXPECT_EQ(spaces_for(parse_problem(layer), {}, {"winograd"}).size(), 1);
  EXPECT_EQ(spaces_for(parse_problem(layer + " accuracy=strict"), {}, {"winograd"}).size(), 0);
}

TEST(Budget, FollowsEachProblemsShareOfTheTime) {
  EXPECT_THAT(budget_shares({9, 1}), testing::ElementsAre(testing::DoubleEq(0.74), testing::DoubleEq(0.26)));
}

}  // namespace
}  // namespace tilesmith
