// query, explain and report, on made-up trials.
#include <nlohmann/json.hpp>

#include "generators/ops/glossary.h"
#include "tests/support.h"
#include "tuner/database/database.h"

namespace tilesmith {
namespace {

using testing::AllOf;
using testing::Not;

const std::string product = "gemm m=64 n=48 k=96";
const std::string layer = "conv c=8 h=8 w=8 filters=8 size=3";
const std::string odd_processor = "=HYPERLINK(\"x\"), <script>$a$";

class Evidence : public InFolder {
 protected:
  Evidence() {
    database.begin_run(new_run());
    record(product, {host_cpu(), host_isa(), 1}, "packed", "unrolled");
    record(product, {odd_processor, Isa::avx2, 11}, "unrolled", "packed");
    record(layer, {host_cpu(), host_isa(), 1}, "direct", "im2col");
  }

  // The winner takes 1 ms, the loser 1.5 and the generic kernel 2. The arithmetic takes 0.8 at the peak.
  void record(const std::string& text, const Target& target, const std::string& winner,
              const std::string& loser) {
    const Problem problem = parse_problem(text);
    const auto trial = [&](const std::string& algorithm, size_t seed, double milliseconds,
                           bool is_generic = false) {
      const Space space = spaces_for(problem, {.isa = target.isa}, {algorithm}).at(0);
      MeasuredTrial made{new_trial(tuned_kernel(problem, space.seeds().at(seed).schedule, target.isa,
                                                is_generic ? 0 : target.threads),
                                   ""),
                         Measurement{milliseconds / 1000, milliseconds / 2, 0.031}};
      made.trial.error = 2.5e-7;
      return made;
    };
    MeasuredTrial wrong = trial(loser, 1, 1);
    std::tie(wrong.trial.status, wrong.trial.message, wrong.measurement) =
        std::tuple("wrong", "a \"bad\"\nsum", std::nullopt);
    double elapsed = 0;
    for (const MeasuredTrial& one : {trial(loser, 0, 1.5), wrong, trial(winner, 0, 1)})
      database.record_trial(problem, target, one, ++elapsed);
    database.record_final(problem, target, {trial(winner, 1, 2, true), trial(winner, 0, 1)}, 1);
    database.record_roofline(problem, target, {0.4, 0.05, 100e9, 50e9});
  }

  [[nodiscard]] std::vector<std::string> field(const std::string& name, const std::string& arguments) const {
    std::vector<std::string> values;
    for (const auto& row : nlohmann::json::parse(succeeds("tilesmith query --json " + arguments)))
      values.push_back(row[name]);
    return values;
  }

  Database database{path("tilesmith.db"), Database::Access::scratch};
};

TEST_F(Evidence, QueryFilters) {
  using testing::UnorderedElementsAre;
  EXPECT_THAT(field("algorithm", "--operation CONV"), UnorderedElementsAre("direct"));
  EXPECT_THAT(field("algorithm", "--size m=60..64 --size k=96"), UnorderedElementsAre("packed", "unrolled"));
  EXPECT_THAT(field("algorithm", "--size m=65.."), UnorderedElementsAre());
  EXPECT_THAT(field("algorithm", "--size batch=1 --target '1 thread'"),
              UnorderedElementsAre("packed", "direct"));
  EXPECT_THAT(field("algorithm", "--target 'hyperlink, AVX2, 11 threads'"), UnorderedElementsAre("unrolled"));
  EXPECT_THAT(field("problem", "--algorithm direct"), UnorderedElementsAre(layer));
  EXPECT_THAT(field("status", "--trials '" + layer + "'"), testing::ElementsAre("ok", "ok", "ok", "wrong"));
  EXPECT_THAT(field("status", "--trials '" + layer + "' --algorithm im2col"),
              testing::ElementsAre("ok", "wrong"));
  EXPECT_THAT(field("algorithm", "--size type=f64"), UnorderedElementsAre());
  EXPECT_THAT(field("algorithm", "--size type=f32"), testing::SizeIs(3));
  record("gemm m=7 n=48 k=96 type=f64 const=b", {host_cpu(), host_isa(), 1}, "packed", "unrolled");
  record("gemm m=7 n=48 k=96 type=f16 out_type=f32 const=b", {host_cpu(), host_isa(), 1}, "packed", "unrolled");
  EXPECT_THAT(field("algorithm", "--operation gemm"), testing::SizeIs(4));
  EXPECT_THAT(field("algorithm", "--size const=b"), testing::SizeIs(2));
  EXPECT_THAT(field("algorithm", "--size type=f16"), testing::SizeIs(1));
  refuses("tilesmith query --size m=9..2", "empty range");
  refuses("tilesmith query --operation gem", "gem");
  refuses("tilesmith query --size height=3", "no operation has");
  refuses("tilesmith query --algorithm fft", "there are ");
  refuses("tilesmith query --trials", "needs a problem");
}

TEST_F(Evidence, CsvKeepsTextAsText) {
  EXPECT_EQ(succeeds("tilesmith query --trials '" + product + R"sh(' --target avx2,11\ threads --csv >t.csv
    sqlite3 :memory: '.import --csv t.csv t' "SELECT processor, speedup, message FROM t WHERE status = 'wrong'")sh"),
            "'" + odd_processor + "||a \"bad\"\nsum\n");
}

TEST_F(Evidence, TheViewsAgreeWithQueryWhileATunerHoldsTheWriteLock) {
  write_file(path("writer.sql"),
             "BEGIN IMMEDIATE; DELETE FROM winners;\n.system tilesmith query --operation conv >seen\n");
  EXPECT_THAT(succeeds("sqlite3 tilesmith.db <writer.sql; cat seen"),
              AllOf(HasSubstr(layer), HasSubstr("2.00x")));
  EXPECT_EQ(
      succeeds(
          R"sh(sqlite3 tilesmith.db "SELECT algorithm, speedup FROM winner_results WHERE operation = 'conv';
    SELECT count(DISTINCT trial) FROM trial_results WHERE operation = 'conv';
    SELECT elapsed, round(speedup, 2) FROM search_progress WHERE problem LIKE 'conv%' ORDER BY elapsed")sh"),
      "direct|2.0\n4\n1.0|1.33\n2.0|\n3.0|2.0\n");
}

TEST_F(Evidence, AMissNamesTheNearestProblemsAndWhatDiffers) {
  const Outcome outcome = shell("tilesmith query 'gemm m=65 n=48 k=96 trans=nt'");
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, AllOf(HasSubstr(product), HasSubstr("has m=64, not 65; trans=nn, not nt\n"),
                                 Not(HasSubstr("conv"))));
  EXPECT_THAT(succeeds("tilesmith explain '" + layer + " accuracy=strict'"),
              AllOf(HasSubstr("has no winner"), HasSubstr("has accuracy=standard, not strict\n")));
  EXPECT_THAT(succeeds("tilesmith explain '" + layer + " device=cuda'"),
              HasSubstr("has device=cpu, not cuda\n"));
  EXPECT_THAT(succeeds("tilesmith explain 'trtri n=3'"), HasSubstr("Nothing like it"));
}

TEST_F(Evidence, ExplainGivesTheWinnersCase) {
  const std::string text = succeeds("tilesmith explain '" + product + "' --target '1 thread'");
  for (const char* part : {"Winner: packed", "Registers hold", "1.00 ms a call", "3.1% between", "2.5e-07",
                           "2.00x the generic", "80% of the peak", "10% of the speed", "Loops\n", "  for "})
    EXPECT_THAT(text, HasSubstr(part));
  EXPECT_THAT(text, testing::ContainsRegex("unrolled +2 +1 +1.50x"));
}

TEST_F(Evidence, ExplainNamesOnlyTheKernelsThatARangesCallsRunOn) {
  for (const char* range : {"1..20", "1..6"})
    record(fmt::format("gemm m={} n=48 k=96 const=b", range), {host_cpu(), host_isa(), 1}, "packed",
           "unrolled");
  const auto explained = [&](const std::string& size) {
    return succeeds("tilesmith explain 'gemm n=48 k=96 const=b m=" + size + "'");
  };
  EXPECT_THAT(explained("5"), AllOf(HasSubstr("m=1..6"), Not(HasSubstr("m=1..20"))));
  EXPECT_THAT(explained("1..30"), HasSubstr("has no winner"));
  record("gemm m=1..90 n=48 k=96 const=b", {host_cpu(), host_isa(), 1}, "packed", "unrolled");
  record("gemm m=1..90 n=48 k=97", {host_cpu(), host_isa(), 1}, "packed", "unrolled");
  EXPECT_THAT(explained("60"), HasSubstr("m=1..90"));
  // So far below the range's largest size, dispatch takes a generic kernel.
  EXPECT_THAT(succeeds("tilesmith explain 'gemm m=2 n=48 k=97'"), HasSubstr("has no winner"));
}

TEST_F(Evidence, TheReportIsOnePageInWhichNamesStayText) {
  write_file(path("w.txt"), product + " count=3 name=\"<img src=x> $^$\"\ntrtri n=3\n");
  const std::string page = succeeds("tilesmith report w.txt -o page.html; cat page.html");
  EXPECT_THAT(page, AllOf(HasSubstr("took 6.0 ms"), HasSubstr("<b>3.0 ms</b>"),
                          HasSubstr("100 GFLOP/s, 50 GB/s"), HasSubstr("seconds of search"),
                          HasSubstr("<li>trtri n=3"), HasSubstr("&lt;img src=x&gt; $^$")));
  EXPECT_EQ(succeeds(R"(grep -c '<svg' page.html; grep -cE '<(img|script|link)|href="[^#]' page.html || true)"),
            "6\n0\n");
  refuses("tilesmith report w.txt -o ./w.txt", "is not a report");
  refuses("tilesmith report -o tilesmith.db", "is not a report");
  refuses("tilesmith report 'trtri n=3' -o page.html", "no winner");
}

TEST(Glossary, DescribesEveryAlgorithmAndKnobValue) {
  std::mt19937 random(1);
  std::set<std::string> missing;
  for (int i = 0; i < 200; ++i) {
    Problem problem = random_problem(*operations()[i % operations().size()], random);
    problem.accuracy = Accuracy::tf32;
    problem.key[device_field] = i % 3 == 0 ? on_cuda : on_cpu;
    for (const Space& space :
         spaces_for(problem, {.isa = i % 3 == 0 ? Isa::cuda : Isa::avx512, .threads = 2})) {
      const std::string name(space.algorithm().name);
      if (space.algorithm().summary.empty()) missing.insert(name);
      for (const Knob& knob : space.knobs()) {
        for (const std::string& value : knob.values) {
          if (describe_knob(space.algorithm(), {knob.name, value}).empty())
            missing.insert(fmt::format("{} {}={}", name, knob.name, value));
        }
      }
    }
  }
  EXPECT_THAT(missing, testing::IsEmpty());
}

}  // namespace
}  // namespace tilesmith
