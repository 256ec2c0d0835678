#include "tuner/search/search.h"

#include "tests/support.h"
#include "tuner/workload/budget.h"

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
  EXPECT_THAT(budget_shares({9, 1}, 1), testing::ElementsAre(testing::DoubleEq(0.74), testing::DoubleEq(0.26)));
}

TEST(Budget, AmongThousandsGoesOnlyToThoseThatMatterAndThatItCanAfford) {
  std::vector<double> seconds(5000, 1e-6);
  seconds[7] = 3;
  seconds[4000] = 6;
  seconds[99] = 1;
  const auto chosen = [&](double budget) {
    const std::vector<double> shares = budget_shares(seconds, budget);
    EXPECT_NEAR(std::reduce(shares.begin(), shares.end()), 1, 1e-9);
    std::vector<size_t> order = by_falling(shares);
    std::erase_if(order, [&](size_t i) { return shares[i] == 0; });
    return order;
  };
  EXPECT_THAT(chosen(1200), testing::ElementsAre(4000, 7, 99));
  EXPECT_THAT(chosen(9), testing::ElementsAre(4000, 7));
  EXPECT_THAT(chosen(1), testing::ElementsAre(4000));
}

}  // namespace
}  // namespace tilesmith
