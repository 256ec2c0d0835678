// Model files: darknet's against darknet itself, and ONNX's through the provider.
#include <regex>

#include "runtime/problem/conv.h"
#include "tests/support.h"
#include "tuner/workload/workload.h"

namespace tilesmith {
namespace {

class Import : public InFolder {
 protected:
  std::string cfg(const std::string& layers) const {  // NOLINT(modernize-use-nodiscard)
    write_file(path("net.cfg"), "[net]\nbatch=64\nwidth=40\nheight=30\nchannels=8\n" + layers);
    return to_text(read_workload({path("net.cfg")}));
  }
  void write_onnx_models() const { succeeds("'" PYTHON_PROGRAM "' '" SOURCE_DIR "/tests/import/models.py'"); }
};

TEST_F(Import, EveryCfgOfDebiansDarknetGivesTheTableThatItPrints) {
  const std::regex conv_row(
      R"(conv +(\d+) +(\d+) x *\d+ / *(\d+) +(\d+) x *(\d+) x *(\d+) +-> +(\d+) x *(\d+))");
  const std::regex connected_row(R"(\d connected +(\d+) +-> +(\d+))");
  int compared = 0;
  for (const fs::path& file : fs::directory_iterator("/usr/share/darknet/cfg")) {
    if (file.extension() != ".cfg" || read_file(file).find("[convolutional]") == std::string::npos) continue;
    const std::string table =
        succeeds(fmt::format("cd /usr/share/darknet; darknet ops '{}' 2>&1", file.string()));
    std::map<std::vector<int>, int64_t> printed;
    for (const std::regex* row : {&conv_row, &connected_row}) {
      for (std::sregex_iterator match(table.begin(), table.end(), *row); match != std::sregex_iterator();
           ++match) {
        std::vector<int> numbers;
        for (size_t i = 1; i < match->size(); ++i) numbers.push_back(std::stoi(match->str(i)));
        ++printed[numbers];
      }
    }
    std::map<std::vector<int>, int64_t> imported;
    for (const auto& [problem, count, name] : read_workload({file})) {
      using namespace conv;
      const Key& key = problem.key;
      imported[key[0] == id ? std::vector{key[filters], key[given::size_h], key[given::stride_h], key[given::w],
                                          key[given::h], key[c], key[given::out_w], key[given::out_h]}
                            : std::vector{key[gemm::k], key[gemm::n]}] += count;
    }
    EXPECT_EQ(imported, printed) << file;
    ++compared;
  }
  EXPECT_GT(compared, 40);
}

TEST_F(Import, FollowsYolov4sDialect) {
  EXPECT_EQ(cfg(R"(
      [convolutional]
      filters=16
      size=3
      stride_x=2
      pad=1
      padding=5
      dilation=2
      activation=mish
      [route]
      layers=-1
      groups=2
      group_id=1
      [conv]
      filters=8
      groups=8
      stride=2
      antialiasing=1
      activation=swish
      [avgpool]
      [scale_channels]
      from=-2
      [upsample]
      [route]
      layers = -1, 0
      [maxpool]
      maxpool_depth=1
      out_channels=3
      [local_avgpool]
      size=2
      stride=2
      [reorg3d]
      stride=5
      [Gaussian_yolo]
      [connected]
      output=7
      activation=relu6)"),
            "conv c=8 h=30 w=40 filters=16 size=3 stride=1x2 pad=2 dilation=2 act=mish count=1 name=layer0\n"
            "conv c=8 h=30 w=20 filters=8 size=1 groups=8 act=silu count=1 name=layer2\n"
            "conv c=8 h=30 w=20 filters=8 size=3 stride=2 pad=1 groups=8 count=1 name=layer2\n"
            "gemm m=1 n=7 k=450 trans=nt const=b bias=n act=clip:0:6 count=1 name=layer11\n");
}

TEST_F(Import, ACfgAsPeopleTypeItGivesTheCleanOnesLayers) {
  EXPECT_EQ(
      cfg("\r\n[ Convolutional ] # first\r\n\tFilters = 4 ; few\r\nsize=\"3.0\"\r\nsize=5\r\nactivation = "
          "Leaky\r\n"),
      "conv c=8 h=30 w=40 filters=4 size=3 act=leaky:0.1 count=1 name=layer0\n");
}

TEST_F(Import, ACfgThatWouldNeedAGuessIsAnErrorWithItsLine) {
  for (const auto& [layers, cause] : std::vector<std::pair<std::string, std::string>>{
           {"[mystery]\n[conv]", "net.cfg:6: [mystery] is no layer"},
           {"[conv]\nactivation=leeky", "net.cfg:7: darknet has no activation"},
           {"[conv]\nfilters=3x", "net.cfg:7: filters must be a whole number"},
           {"[conv]\nsize 3", "net.cfg:7: expected [LAYER] or KEY=VALUE"},
           {"[conv]\nsize=50", "net.cfg:6: it leaves nothing"},
           {"[conv]\ngroups=3", "net.cfg:7: 8 channels and 1 filters"},
           {"[conv]\n[route]\nlayers=1", "net.cfg:8: layers=1 names no earlier layer"},
           {"[max]\n[max]\nstride=2\n[route]\nlayers=0,1\n[conv]", "net.cfg:11: [conv] needs an image"},
           {"[upsample]\nstride=1000000000", "more elements than"},
           {"[maxpool]", "holds no problems"}})
    EXPECT_THAT(error_of([&] { cfg(layers); }), HasSubstr(cause));
}

TEST_F(Import, PrintsAWorkloadWithWhatItLeftOutAndTuneTakesTheModel) {
  cfg("[conv]\nfilters=8\n[conv]\nfilters=8\nactivation=linear\n[maxpool]");
  EXPECT_EQ(succeeds("tilesmith import net.cfg --set layout=nhwc"),
            "conv c=8 h=30 w=40 filters=8 size=1 layout=nhwc count=2 name=layer0\n"
            "# Left out layer 2, [maxpool]: this kind of layer is not imported\n"
            "# Left out layer 0, only activation=logistic: Tilesmith has no such activation\n");
  EXPECT_THAT(succeeds("tilesmith tune net.cfg --budget 0.5 2>&1"),
              testing::AllOf(HasSubstr("Left out layer 2"), HasSubstr("Winners")));
  refuses("tilesmith import net.cfg --dim N=2", "no model has the symbolic size \"N\"");
  refuses("tilesmith import tilesmith.db", "ends in .cfg (darknet) or .onnx");
}

TEST_F(Import, OnnxLayersAreThoseThatTheProviderRunsOverARange) {
  write_onnx_models();
  EXPECT_THAT(
      succeeds("tilesmith import network.onnx --dim x:0=1..4 --dim x:2=10 --dim x:3=12"),
      testing::MatchesRegex("conv c=4 h=10 w=12 filters=8 size=3 stride=2 pad=0x0x1x1 layout=nhwc batch=1..4 "
                            "act=silu count=1 name=first\n"
                            "conv c=8 h=5 w=6 filters=8 size=1 layout=nhwc batch=1..4 residual=before_act "
                            "count=1 name=\"a\u00A0_b\"\n"
                            "pool c=8 h=5 w=6 kind=mean size=5x6 batch=1..4 count=1 name=means\n"
                            "gemm m=1..4 n=3 k=8 const=b count=1 name=y\n"
                            "# Tilesmith covers [0-9]+% of the model's time, measured with generic "
                            "kernels.\n(# Left out [^\n]*\n)*"
                            "# Left out 1 Conv, [0-9.]+% of the time: its filters are not constant\n.*"));
  EXPECT_THAT(succeeds("tilesmith import network.onnx --dim x:0=1 --dim x:2=2..8 --dim x:3=4..20"),
              testing::AllOf(HasSubstr("conv c=4 h=3..8 w=5..20"), HasSubstr("conv c=8 h=1..4 w=2..10"),
                             HasSubstr("pool c=8 h=1 w=2"), HasSubstr("pool c=8 h=4 w=10"),
                             HasSubstr("gemm m=1 n=3 k=8 const=b count=1")));
}

TEST_F(Import, OnnxSamplesDecideBranchesAndComputedSizes) {
  write_onnx_models();
  EXPECT_THAT(succeeds("tilesmith import branches.onnx --inputs long.npz"),
              testing::StartsWith("gemm m=7 n=6 k=5 const=b count=1 name=taken\n#"));
  EXPECT_THAT(succeeds("tilesmith import branches.onnx --dim 'past + 1=2'"),
              testing::StartsWith("gemm m=2 n=6 k=5 const=b count=1 name=other\n#"));
  EXPECT_THAT(succeeds("tilesmith import placeholder.onnx --dim x:0=3"),
              testing::StartsWith("gemm m=3 n=6 k=5"));
}

TEST_F(Import, OnnxNeverGuesses) {
  write_onnx_models();
  refuses("tilesmith import branches.onnx", "--dim 'past + 1=VALUE'");
  refuses("tilesmith import network.onnx --dim x:0=1", "--dim x:2=VALUE --dim x:3=VALUE");
  refuses("tilesmith import branches.onnx --dim x:0=-1", "x:0 must be a whole number");
  refuses("tilesmith import branches.onnx --dim x:0=2 --dim x:1=4", "it fixes x:1 at 5");
  refuses("tilesmith import network.onnx --inputs long.npz", "it has no input 'length'");
  refuses("tilesmith import branches.onnx --inputs network.onnx", "as an .npz file");
  refuses("tilesmith import unknown.onnx", "Mystery");
  refuses("head -c 200 network.onnx >cut.onnx; tilesmith import cut.onnx", "cut short");
  refuses("tilesmith import absent.onnx", "No such file");
}

TEST_F(Import, AnOnnxModelThatWasTunedRunsOnItsWinners) {
  write_onnx_models();
  const std::string model = "network.onnx --dim x:0=1 --dim x:2=40 --dim x:3=40 --threads 1";
  EXPECT_THAT(succeeds(fmt::format("tilesmith tune {} --budget 8 -o tuned 2>&1", model)),
              testing::ContainsRegex("Wrote a library.*\nTilesmith covers"));
  EXPECT_THAT(succeeds("tilesmith query --operation conv"),
              testing::AllOf(HasSubstr("cold"), testing::Not(HasSubstr("warm"))));
  EXPECT_THAT(succeeds(fmt::format("tilesmith bench {} --library tuned", model)),
              testing::ContainsRegex("network.onnx +x=1x4x40x40 .* [0-9.]+x +([0-9]e-0[5-9]|0e\\+00)\n"));
  EXPECT_THAT(succeeds("TILESMITH_LOG=profile=calls.txt PYTHONPATH='" BINARY_DIR "/python' '" PYTHON_PROGRAM
                       R"sh(' -Bc 'import numpy, tilesmith.onnxruntime
tilesmith.onnxruntime.session("network.onnx", "tuned", threads=1).run(None, {"x": numpy.ones((1, 4, 40, 40), "f4")})'; cat calls.txt)sh"),
              HasSubstr("# tuned"));
}

}  // namespace
}  // namespace tilesmith
