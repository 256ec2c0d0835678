// Each command that checks results must notice one overwritten element, in every operation at every accuracy.
#include "runtime/problem/text.h"
#include "tests/support.h"
#include "tuner/verify/test_case.h"

namespace tilesmith {
namespace {

// NOLINTNEXTLINE(misc-multiple-inheritance): as GoogleTest has it.
class Acceptance : public InFolder, public testing::WithParamInterface<std::string> {
 protected:
  [[nodiscard]] static std::vector<std::string> at_each_accuracy() {
    std::vector<std::string> problems;
    for (const char* level : {"strict", "standard", "fast"})
      problems.push_back(fmt::format("{} accuracy={}", GetParam(), level));
    return problems;
  }

  // The folder `spoiled`: an installation that compiles the kernels with this option, and then spoils them.
  void install_spoiling(const std::string& option) const {
    write_file(path("compile"), fmt::format(R"(#!/bin/bash
'{1}/bin/tilesmith-compile' "$@" || exit
[[ " $* " == *" {2} "* ]] || exit 0
while (($#)); do case $1 in --symbol) s=$2;; --object) o=$2;; esac; shift; done
objcopy --redefine-sym ${{s}}_run=right_run "$o" "$o.right" &&
  c++ -std=c++20 -fPIC -I'{0}' -DSPOILED_RUN=${{s}}_run -r '{0}/tests/spoiler.cpp' -x none -Wl,"$o.right" -o "$o"
)",
                                            SOURCE_DIR, BINARY_DIR, option));
    succeeds(fmt::format(R"(
      mkdir -p spoiled/bin spoiled/share/tilesmith
      cp '{0}'/bin/tilesmith{{,-measure}} spoiled/bin
      install compile spoiled/bin/tilesmith-compile
      ln -s '{0}/share/tilesmith/schedules' spoiled/share/tilesmith)",
                         BINARY_DIR));
  }
};

TEST_P(Acceptance, VerifyAndBenchRefuseASpoiledLibrary) {
  succeeds(fmt::format(R"(
    mkdir -p spoiled/lib && cp -r '{1}/tests/generic/share' spoiled
    cp '{1}/tests/generic/lib/libtilesmith.so' .
    c++ -std=c++20 -shared -fPIC -I'{0}' '{0}/tests/spoiler.cpp' -o spoiled/lib/libtilesmith.so \
      -Wl,--no-as-needed libtilesmith.so -Wl,-rpath,$PWD)",
                       SOURCE_DIR, BINARY_DIR));
  for (const std::string& problem : at_each_accuracy()) {
    succeeds(fmt::format("tilesmith verify '{}/tests/generic' '{}'", BINARY_DIR, problem));
    const Outcome verified = shell(fmt::format("tilesmith verify spoiled '{}'", problem));
    EXPECT_EQ(verified.status, 1) << problem;
    EXPECT_THAT(verified.out, HasSubstr("WRONG"));
    const Outcome timed = shell(fmt::format("tilesmith bench --library spoiled '{}'", problem));
    EXPECT_EQ(timed.status, 1) << problem;
    EXPECT_THAT(timed.err, HasSubstr("is computed wrongly by"));
  }
}

TEST_P(Acceptance, TuneFailsOnASpoiledGenericKernelAndBuildsNothing) {
  install_spoiling("--pattern");
  for (const std::string& problem : at_each_accuracy()) {
    const Outcome outcome =
        shell(fmt::format("spoiled/bin/tilesmith tune '{}' --budget 1 --threads 1 -o out", problem));
    EXPECT_EQ(outcome.status, 1) << problem;
    EXPECT_THAT(outcome.err, testing::ContainsRegex("failed .wrong.: the generic kernel"));
    EXPECT_FALSE(fs::exists(path("out")));
  }
}

TEST_P(Acceptance, TuneRecordsEachSpoiledCandidateAsWrong) {
  install_spoiling("--problem");
  succeeds(fmt::format("ln -s '{}/share/tilesmith/generic' spoiled/share/tilesmith", BINARY_DIR));
  for (const std::string& problem : at_each_accuracy())
    succeeds(fmt::format("spoiled/bin/tilesmith tune '{}' --budget 0.1 --threads 1 --exhaustive", problem));
  EXPECT_EQ(succeeds("sqlite3 tilesmith.db 'SELECT DISTINCT status FROM trials WHERE NOT generic'"), "wrong\n");
}

INSTANTIATE_TEST_SUITE_P(All, Acceptance,
                         testing::Values("gemm m=9 n=10 k=11", "gemm_bin m=9 n=10 k=11",
                                         "conv c=8 h=9 w=9 filters=8 size=3", "trtri n=9"),
                         [](const auto& info) { return parse_line(info.param).word; });

// The benchmark checks only the operands that it times.
TEST(AcceptanceRule, EachTestInputAloneRefusesZerosForALongSum) {
  const std::vector<float> zeros(4);
  for (const char* text :
       {"gemm m=2 n=2 k=600000", "gemm_bin m=2 n=2 k=600000", "gemm m=2 n=2 k=600000 accuracy=fast",
        "gemm m=2 n=2 k=600000 accuracy=tf32 device=cuda"}) {
    for (const TestInput input_kind : {TestInput::signed_values, TestInput::integers})
      EXPECT_THROW(
          make_test_case(parse_problem(text), input_kind).make_check()(std::as_bytes(std::span(zeros)), false),
          WrongResult)
          << text;
  }
}

}  // namespace
}  // namespace tilesmith
