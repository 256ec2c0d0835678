#include "tuner/workload/workload.h"

#include "tests/fuzz/parsers.h"
#include "tests/support.h"

namespace tilesmith {
namespace {

class WorkloadFile : public InFolder {
 protected:
  [[nodiscard]] std::string read(std::string_view bytes, const std::vector<std::string>& overrides = {}) const {
    write_file(path("layers.txt"), bytes);
    std::string text;
    for (const auto& [problem, count, name] : read_workload({path("layers.txt")}, overrides)) {
      text += fmt::format("{} x{} [{}];", to_text(problem), count, name);
    }
    return text;
  }
};

TEST_F(WorkloadFile, ReadsAsPeopleSaveIt) {
  const std::string clean = "gemm m=1 n=2 k=3 x5 [Head 1];gemm m=4 n=4 k=4 x1 [];";
  const std::string text =
      "# two\n\ngemm m=1 n=2 k=3 count=2 name=\"Head 1\"\ngemm m=4 n=4 k=4\ngemm k=3 n=2 m=1 alpha=2 count=3";
  EXPECT_EQ(read(text), clean);
  EXPECT_EQ(read("gemm m=1 n=2 k=3#a comment\ngemm m=1 n=2 k=3 name=fc#2 type=f64 #3"),
            "gemm m=1 n=2 k=3 x1 [];gemm m=1 n=2 k=3 type=f64 x1 [fc#2];");
  EXPECT_THAT(error_of([&] { std::ignore = read("gemm m=1 n=2 k=3 name='fc'#2 type=f64"); }),
              HasSubstr("inside the name's quotes"));
  EXPECT_EQ(read("gemm m=1 n=2 k=3", {"m=4#a comment", "type=f64"}), "gemm m=4 n=2 k=3 type=f64 x1 [];");
  EXPECT_EQ(read("\uFEFFGEMM\tM = 1 n=2\u00A0k=3 Count=5 name='Head 1' # caf\xE9\r\n \r\ngemm m=4, n=4, k=4\r"),
            clean);
  std::string utf16 = "\xFF\xFE";
  for (const char letter : text) utf16 += {letter, '\0'};
  EXPECT_EQ(read(utf16), clean);
}

TEST_F(WorkloadFile, ErrorsNameTheFileAndLine) {
  EXPECT_THAT(error_of([&] { (void)read("gemm m=1 n=1 k=10\u00B3"); }), HasSubstr("layers.txt:1: k must be"));
  EXPECT_THAT(error_of([&] { (void)read("gemm m=1 n=1 k=1\r\n\r\ngemm m=1 n=1 k=1 count=0"); }),
              HasSubstr("layers.txt:3: count must be"));
  EXPECT_THAT(error_of([&] { (void)read("# nothing\n"); }), HasSubstr("layers.txt holds no problems"));
  EXPECT_THAT(error_of([&] {
                (void)read(
                    std::string("\x7F"
                                "ELF\0\0",
                                6));
              }),
              HasSubstr("is not a text file"));
  EXPECT_THAT(error_of([&] { read_workload({path("absent.txt")}); }), HasSubstr("No such file"));
  EXPECT_THAT(error_of([&] { read_workload({path("")}); }), HasSubstr("Is a directory"));
}

TEST_F(WorkloadFile, SetAppliesToEveryProblemThatHasTheKey) {
  const std::string_view text = "gemm m=1 n=1 k=1\nconv c=1 h=1 w=1 filters=1 size=1 layout=nchw";
  EXPECT_EQ(read(text, {"layout=nhwc"}),
            "gemm m=1 n=1 k=1 x1 [];conv c=1 h=1 w=1 filters=1 size=1 layout=nhwc x1 [];");
  EXPECT_THAT(error_of([&] { (void)read(text, {"layuot=nhwc"}); }), HasSubstr("has the key \"layuot\""));
  EXPECT_THAT(error_of([&] { (void)read(text, {"layout"}); }), HasSubstr("--set: expected KEY=VALUE"));
}

TEST(Workload, TheExampleNetworksHaveTheirPublishedArithmetic) {
  const auto flops = [](const char* file) {
    double sum = 0;
    for (const auto& entry : read_workload({fs::path(SOURCE_DIR) / "examples" / file}))
      sum += flops_of(entry.problem.key) * entry.count;
    return sum;
  };
  EXPECT_NEAR(flops("resnet18.txt") / 2, 1.814e9, 1e6);
  EXPECT_NEAR(flops("yolov3-tiny.txt"), 5.565e9, 1e6);
}

TEST(Parsers, SurviveWhatFuzzingHasFound) {
  const TemporaryFolder folder;
  for (const fs::path& file : fs::directory_iterator(SOURCE_DIR "/tests/fuzz/findings")) {
    const std::string name = file.filename();
    EXPECT_NO_THROW(try_parser(name.substr(0, name.find('-')), read_file(file), folder.path())) << name;
  }
  EXPECT_TRUE(try_parser("cfg", "[net]\nwidth=8\nheight=8\nchannels=1\n[convolutional]\n", folder.path()));
}

}  // namespace
}  // namespace tilesmith
