// Sizes that vary.
#include "runtime/dispatch.h"
#include "tests/support.h"
#include "tuner/library/library.h"
#include "tuner/library/tuned_table.h"
#include "tuner/measure/built_library.h"
#include "tuner/measure/testbed.h"

namespace tilesmith {
namespace {

std::string canonical(const std::string& text) { return to_text(parse_problem(text)); }

TEST(Range, ReadsBackAndEachSizeTakesItsOwnDefaults) {
  EXPECT_EQ(canonical("gemm k=8 n=8 m=1..512 const=b"), "gemm m=1..512 n=8 k=8 const=b");
  EXPECT_EQ(canonical("gemm m=5..5 n=8 k=8"), "gemm m=5 n=8 k=8");
  EXPECT_EQ(to_text(at_size(parse_problem("gemm m=1..9 n=8 k=7 trans=tn batch=2"), 3)),
            "gemm m=3 n=8 k=7 trans=tn batch=2");
  EXPECT_EQ(to_text(at_size(parse_problem("gemm m=4 n=1..9 k=7 ldc=9"), 3)), "gemm m=4 n=3 k=7 ldc=9");
  EXPECT_EQ(to_text(at_size(parse_problem("conv c=1 h=3 w=3 filters=1 size=1 batch=1..8"), 1)),
            canonical("conv c=1 h=3 w=3 filters=1 size=1"));
}

TEST(Range, FurtherSizesFollowTheFirstAndTheKernelServesEveryCombination) {
  const Problem whole = parse_problem("attention keys=10..30 queries=2..6 depth=8 batch=2");
  EXPECT_EQ(to_text(up_to(whole, 3)), "attention queries=2..3 keys=10..15 depth=8 batch=2");
  EXPECT_EQ(to_text(swept_sizes(whole).back()), "attention queries=2 keys=30 depth=8 batch=2");
  EXPECT_TRUE(pattern_of(whole).matches(parse_problem("attention queries=6 keys=11 depth=8 batch=2").key));
}

TEST(Range, ErrorsNameTheirCause) {
  for (const auto& [text, cause] :
       std::map<std::string, std::string>{{"gemm m=1..9 n=8 k=8 const=a", "the weights depend on it"},
                                          {"gemm m=1 n=8 k=1..8", "k cannot be a range"},
                                          {"gemm m=1..4 n=1..8 k=8 device=cuda", "one size"},
                                          {"conv c=1 h=1..9 w=9 filters=1 size=3 pad=1", "must start higher"},
                                          {"conv c=1 h=5 w=1..9 filters=1 size=1", "must start higher"},
                                          {"gemm m=9..1 n=8 k=8", "runs backwards"},
                                          {"gemm m=0..9 n=8 k=8", "m must be"},
                                          {"gemm m=1.. n=8 k=8", "m must be a whole number"},
                                          {"gemm m=4 n=1..9 k=8 ldc=5", "ldc"},
                                          {"gemm m=1..2000000 n=1 k=1", "at most"}})
    EXPECT_THAT(error_of([text = text] { parse_problem(text); }), HasSubstr(cause)) << text;
}

TEST(Range, HasAFewNestedPieces) {
  const auto ends = [](const std::string& sizes) {
    std::vector<int> all;
    for (const Problem& piece : pieces_of(parse_problem("gemm n=1 k=1 m=" + sizes)))
      all.push_back(most_of(piece));
    return all;
  };
  EXPECT_THAT(ends("1..512"), testing::ElementsAre(512, 170, 56, 18, 6, 2));
  EXPECT_THAT(ends("100..200"), testing::ElementsAre(200));
  EXPECT_LE(ends("1..1000000").size(), 8);
}

TEST(Range, ASizeRunsOnTheNarrowestKernelThatCanReadThePlansWeights) {
  const Problem whole = parse_problem("gemm m=1..90 n=8 k=8 const=b");
  const auto piece = [&](int most, const char* name, uint64_t layout) {
    KernelEntry entry{{pattern_of(up_to(whole, most)), Accuracy::standard, Isa::avx2, 1}, {}, name};
    entry.layout = layout;
    return entry;
  };
  const std::vector ranged{piece(3, "packs otherwise", 2), piece(10, "narrow", 1), piece(90, "whole", 1)};
  const auto chosen = [&](const Problem& problem, const KernelEntry* packer) {
    return std::string(choose_kernel({{}, {}, ranged}, problem, Isa::avx2, 1, packer).description);
  };
  EXPECT_EQ(chosen(whole, nullptr), "whole");
  EXPECT_EQ(chosen(at_size(whole, 2), nullptr), "packs otherwise");
  EXPECT_EQ(chosen(at_size(whole, 2), &ranged[2]), "narrow");
  EXPECT_EQ(chosen(at_size(whole, 11), &ranged[2]), "whole");
}

TEST(Range, ASizeFarBelowAKernelsLargestTakesAGenericOneIfThereIsAny) {
  const Problem whole = parse_problem("gemm m=1..90 n=8 k=8");
  const std::vector<KernelEntry> ranged{{eligibility_of({whole, {"", Isa::avx2, 1}}), {}, "whole"}};
  const std::vector<KernelEntry> generic{
      {{parse_pattern(parse_line("gemm")), Accuracy::strict, Isa::avx2}, {}, "generic"}};
  EXPECT_STREQ(choose_kernel({{}, generic, ranged}, at_size(whole, 15), Isa::avx2, 1).description, "whole");
  EXPECT_STREQ(choose_kernel({{}, generic, ranged}, at_size(whole, 14), Isa::avx2, 1).description, "generic");
  EXPECT_STREQ(choose_kernel({{}, {}, ranged}, at_size(whole, 14), Isa::avx2, 1).description, "whole");
  const std::vector<KernelEntry> generic_won{
      {eligibility_of({whole, {"", Isa::avx2, 1}, {.is_generic = true}})}};
  EXPECT_STREQ(choose_kernel({{}, generic, generic_won}, at_size(whole, 90), Isa::avx2, 1).description,
               "generic");
}

TEST(Range, AKernelThatLostToTheGenericOneServesOnlyTheRangesOwnPlan) {
  const Problem whole = parse_problem("gemm m=1..512 n=64 k=64 const=b");
  const std::vector<KernelEntry> generic{{{parse_pattern(parse_line("gemm"))}, {}, "generic"}};
  const auto chosen = [&](double ratio, const Problem& problem) {
    const std::vector<KernelEntry> ranged{
        {eligibility_of({whole, {"", Isa::avx2, 1}, {}, {.ratio = ratio}}), {}, "tuned"}};
    return std::string(choose_kernel({{}, generic, ranged}, problem, Isa::avx2, 1).description);
  };
  EXPECT_EQ(chosen(0.9, at_size(whole, 400)), "tuned");
  EXPECT_EQ(chosen(1.1, at_size(whole, 400)), "generic");
  EXPECT_EQ(chosen(1.1, whole), "tuned");
}

TEST(Range, APieceHasSchedulesWhateverTheWholeRangesLayout) {
  const Problem whole = parse_problem("conv c=64 h=14 w=14 filters=64 size=3 batch=1..32");
  std::mt19937 random(1);
  for (const Space& space : spaces_for(whole, {.isa = Isa::avx512})) {
    for (int i = 0; i < 3 && !space.seeds().empty(); ++i) {
      const Schedule packer = random_schedule(space, random);
      EXPECT_FALSE(
          spaces_for(pieces_of(whole)[1], {.isa = Isa::avx512}, {.algorithm = packer.word, .packer = packer})
              .at(0)
              .seeds()
              .empty())
          << to_text(packer);
    }
  }
}

TEST(Range, SchedulesThatNameOneLayoutPackAlike) {
  const Compiler compiler(built());
  std::mt19937 random(1);
  int pairs = 0;
  for (const char* text :
       {"gemm m=1..60 n=70 k=150 const=b trans=nt", "gemm m=45 n=1..99 k=77 const=a type=f64",
        "conv c=20 h=9 w=9 filters=40 size=3 layout=nhwc batch=1..9",
        "conv c=20 h=3..40 w=4..50 filters=40 size=3 pad=1 layout=nhwc"}) {
    const Problem whole = parse_problem(text);
    const Problem part = pieces_of(whole)[1];
    const TestCase operands = make_test_case(at_size(whole, most_of(whole)), TestInput::signed_values);
    const auto packed = [&](const Problem& problem, const Schedule& schedule) {
      const Kernel kernel = load_kernel(compiler.loadable(tuned_kernel(problem, schedule, host_isa(), 1)));
      Memory bytes(sizes_of(kernel, problem.key, 1).packed_bytes);
      std::fill_n(bytes.data(), bytes.size(), std::byte{0});
      pack_weights(kernel, problem.key, operands.weights.data(), bytes.data());
      return std::vector(bytes.data(), bytes.data() + bytes.size());
    };
    for (const Space& space : spaces_for(whole, {.isa = host_isa()})) {
      if (space.seeds().empty()) continue;
      const Schedule first = random_schedule(space, random);
      std::vector<Schedule> alike;
      for (const Space& other : spaces_for(part, {.isa = host_isa()}, {.packer = first})) {
        if (!other.seeds().empty()) alike.push_back(random_schedule(other, random));
      }
      for (int i = 0; i < samples(1) && !alike.empty(); ++i, ++pairs) {
        const Schedule& second = alike[random() % alike.size()];
        EXPECT_TRUE(packed(whole, first) == packed(part, second)) << text << '\n'
                                                                  << to_text(first) << '\n'
                                                                  << to_text(second);
      }
    }
  }
  EXPECT_GT(pairs, 5);
}

void expect_every_size_right(const fs::path& folder, const std::string& text) {
  const BuiltLibrary library(shared_library_in(folder));
  library.set_threads(1);
  const Problem whole = parse_problem(text);
  for (int size = least_of(whole); size <= most_of(whole); ++size)
    EXPECT_EQ(library.verify(whole, at_size(whole, size), {TestInput::integers}), 0) << text << " at " << size;
  EXPECT_THAT(
      error_of([&] { library.verify(whole, at_size(whole, most_of(whole) + 1), {TestInput::integers}); }),
      HasSubstr("outside the range"));
}

TEST(Range, AnUntunedPlanRunsEverySize) {
  for (const char* text :
       {"gemm m=1..40 n=33 k=20 const=b bias=n act=relu", "gemm m=7 n=2..20 k=9 trans=tn const=a batch=2",
        "gemm m=1..9 n=5 k=9 trans=tt type=c32 beta=1", "gemm m=1..9 n=5 k=9 bias=m ldc=7",
        "conv c=5 h=7 w=6 filters=9 size=3 batch=1..5 accuracy=strict",
        "conv c=5 h=2..12 w=3..40 filters=9 size=3 pad=1 accuracy=strict"})
    expect_every_size_right(BINARY_DIR "/tests/generic", text);
}

using RangeInFolder = InFolder;

TEST_F(RangeInFolder, IsTunedInPiecesThatServeOnePlanWithinASizeLimit) {
  const std::string range = "gemm m=1..30 n=40 k=50 trans=nt const=b accuracy=strict";
  succeeds("tilesmith tune '" + range + "' --threads 1 --budget 5 --generic workload -o all");
  EXPECT_EQ(succeeds("tilesmith query '" + range + "' | grep -o 'm=[0-9.]*' | xargs"),
            "m=1..10 m=1..3 m=1..30\n");
  EXPECT_EQ(succeeds("tilesmith query --size m=11 | grep -o 'm=[0-9.]*'"), "m=1..30\n");
  expect_every_size_right(path("all"), range);
  EXPECT_THAT(succeeds("tilesmith verify all --tolerance 100; tilesmith bench --library all '" + range + "'"),
              HasSubstr("gemm m=10 n=40"));

  const auto bytes = static_cast<double>(fs::file_size(shared_library_in(path("all"))));
  const std::string build = "tilesmith build '" + range + "' --generic workload -o few --max-library-size ";
  refuses(build + "0.02", "takes at least");
  EXPECT_THAT(succeeds(fmt::format("{}{} 2>&1", build, (bytes - 1) / (1 << 20))),
              HasSubstr("for --max-library-size"));
  EXPECT_LT(fs::file_size(shared_library_in(path("few"))), bytes);
  expect_every_size_right(path("few"), range);
}

}  // namespace
}  // namespace tilesmith
