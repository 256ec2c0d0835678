// The generic kernels' catalogue, its selectors and their fitter.
#include "runtime/dispatch.h"
#include "tests/support.h"
#include "tuner/measure/built_library.h"

namespace tilesmith {
namespace {

class Catalogues : public InFolder {
 protected:
  // An installation whose only kernels are these, for AVX2.
  [[nodiscard]] Installation with_kernels(const std::string& lines) const {
    Installation installation = built();
    installation.data = path("data");
    fs::create_directories(installation.schedules() / "catalogue");
    for (const Isa isa : all_isas)
      write_file(installation.schedules() / fmt::format("catalogue/{}.txt", to_text(isa)),
                 isa == Isa::avx2 ? lines : "");
    return installation;
  }

  static std::string dot(const std::string& name, const std::string& tile) {
    return fmt::format(
        "{}: gemm type=f32 trans_a=n trans_b=t -> dot tile={} lanes=8 block=256 parts=1 split=longer\n", name,
        tile);
  }
};

TEST_F(Catalogues, OnlyTheKernelsWhoseCodeHasChangedAreCompiled) {
  const auto update = [&](const std::string& lines) {
    const Installation installation = with_kernels(lines);
    return update_generic_objects(Catalogue(installation).kernels(), installation);
  };
  EXPECT_EQ(update(dot("one", "1x2") + dot("other", "1x4")), 2);
  EXPECT_EQ(update(dot("renamed", "1x2") + dot("other", "1x4")), 0);
  EXPECT_EQ(update(dot("one", "1x2") + dot("other", "2x2")), 1);
  EXPECT_EQ(succeeds("cd data/generic; ls *.o | wc -l; echo older >$(ls *.hash | head -n 1)"), "2\n");
  EXPECT_EQ(update(dot("one", "1x2") + dot("other", "2x2")), 1);
}

TEST_F(Catalogues, ErrorsNameTheLine) {
  EXPECT_THAT(error_of([&] { Catalogue(with_kernels(dot("one", "1x2") + dot("one", "1x4"))); }),
              HasSubstr("avx2.txt:2: the name one is taken"));
  EXPECT_THAT(error_of([&] { Catalogue(with_kernels("gemm type=f32 -> dot\n")); }),
              HasSubstr("avx2.txt:1: expected NAME:"));
}

TEST_F(Catalogues, AFitTakesEachProblemToTheKernelThatItsTimingsFavour) {
  const Installation installation = with_kernels(dot("short", "1x2") + dot("long", "1x4"));
  std::string timings;
  for (int k = 1; k <= 300; ++k)
    timings += fmt::format(
        R"({{"problem": "gemm m={} n=3 k={} trans=nt", "nanoseconds": {{"1": {{"short": {}, "long": 100}}}}}})"
        "\n",
        1 + k % 7, k + 1, k);
  write_file(path("timings"), timings);
  succeeds("mkdir -p data/schedules/selectors bin share; cp '" BINARY_DIR
           "/bin/tilesmith-timer' bin; ln -s ../data share/tilesmith; gzip timings\n"
           "'" PYTHON_PROGRAM "' -B '" SOURCE_DIR
           "/tuner/selector/fit.py' bin/tilesmith-timer avx2 timings.gz >fitted\n"
           "mv fitted data/schedules/selectors/avx2.json");
  const Catalogue catalogue(installation);
  const Catalogue without_short =
      catalogue.filtered([](const KernelSpec& kernel) { return kernel.name != "short"; });
  for (const auto& [k, name] :
       std::map<int, std::string>{{3, "short"}, {70, "short"}, {140, "long"}, {1000000, "long"}}) {
    const Problem problem = parse_problem(fmt::format("gemm m=4 n=3 k={} trans=nt", k));
    EXPECT_EQ(catalogue.kernel_for(problem, Isa::avx2).name, name) << k;
    EXPECT_EQ(without_short.kernel_for(problem, Isa::avx2).name, "long");
  }
}

TEST_F(Catalogues, ALibraryChoosesAsTheTunerExpects) {
  if (!can_run(host_isa(), Isa::avx2)) GTEST_SKIP() << "this CPU has no AVX2";
  setenv("TILESMITH_MAX_ISA", "avx2", 1);
  const BuiltLibrary library(BINARY_DIR "/tests/generic/lib/libtilesmith.so");
  unsetenv("TILESMITH_MAX_ISA");
  const Catalogue catalogue(built());
  std::mt19937 random(1);
  for (size_t i = 0; i < 200; ++i) {
    const Problem problem = random_problem(*operations()[i % operations().size()], random);
    EXPECT_EQ(library.plan(problem, make_test_case(problem, TestInput::integers), {}).kernel,
              "generic avx2 " + to_text(catalogue.kernel_for(problem, Isa::avx2).schedule))
        << to_text(problem);
  }
}

TEST_F(Catalogues, EachKernelOfAnInstructionSetWithSelectorsHasAScore) {
  const Catalogue catalogue(built());
  std::set<Isa> fitted;
  std::set<int> scored;
  for (const Selector& selector : catalogue.selectors()) {
    fitted.insert(selector.isa);
    for (const Selector::Output& output : selector.outputs) scored.insert(output.kernel);
  }
  ASSERT_FALSE(fitted.empty());
  for (int i = 0; i < std::ssize(catalogue.kernels()); ++i) {
    const KernelSpec& kernel = catalogue.kernels()[i];
    if (operation_of(kernel.serves.pattern.low).features.empty()) continue;
    EXPECT_EQ(scored.contains(i), fitted.contains(tier_of(kernel.serves.isa)))
        << kernel.name << ": run scripts/refit";
  }
}

}  // namespace
}  // namespace tilesmith
