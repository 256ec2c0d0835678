// Model files: darknet's against darknet itself, and ONNX's against ONNX Runtime.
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
            "# Left out layer 2, [maxpool]: Tilesmith has no such operation\n"
            "# Left out layer 0, only activation=logistic: Tilesmith has no such activation\n");
  EXPECT_THAT(succeeds("tilesmith tune net.cfg --budget 0.5 2>&1"),
              testing::AllOf(HasSubstr("Left out layer 2"), HasSubstr("Winners")));
  refuses("tilesmith import net.cfg --dim N=2", "no model has the symbolic size \"N\"");
  refuses("tilesmith import tilesmith.db", "ends in .cfg (darknet) or .onnx");
}

TEST_F(Import, OnnxLayersKeepTheirPaddingConstantsAndActivations) {
  write_onnx_models();
  EXPECT_EQ(
      succeeds("tilesmith import convs.onnx --dim N=2"),
      "conv c=4 h=10 w=11 filters=6 size=3 stride=2 pad=0x1x1x1 batch=2 act=clip:0:6 count=1 name=same\n"
      "conv c=4 h=10 w=11 filters=6 size=3 stride=2 pad=1x1x0x1 batch=2 act=silu count=1 name=lower\n"
      "conv c=4 h=10 w=11 filters=6 size=3 pad=0x1x2x3 dilation=2x1 groups=2 batch=2 count=1 name=c\n"
      "conv c=4 h=1 w=30 filters=5 size=1x3 stride=1x2 pad=0x1x0x0 batch=2 act=leaky:0.2 count=1 name=along\n"
      "# Left out 1 Relu: Tilesmith has no such operation, nor a layer to fuse it into\n");
  EXPECT_EQ(succeeds("rm weights.bin; tilesmith import products.onnx | cut -d: -f1"),
            "gemm m=14 n=32 k=64 const=b bias=n act=gelu count=1 name=product\n"
            "gemm m=15 n=6 k=4 batch=2 count=1 name=b\n"
            "gemm m=2 n=32 k=448 trans=nt const=b bias=n act=gelu_tanh count=1 name=dense\n"
            "gemm m=9 n=9 k=64 trans=nt beta=0.5 count=1 name=again\n"
            "gemm m=9 n=64 k=9 const=a count=1 name=e\n"
            "# Left out 1 ConvTranspose\n# Left out 1 Reshape\n# Left out 1 Tanh\n");
}

TEST_F(Import, OnnxShapesAreThoseThatRuntimesComputeAndNearMissesAreNotFused) {
  write_onnx_models();
  EXPECT_EQ(succeeds("tilesmith import corners.onnx --dim 'past + 1=0' | grep -v '^#' | tee w.txt; tilesmith "
                     "build w.txt --generic workload -o out"),
            "conv c=4 h=3 w=3 filters=6 size=1 act=clip:0:65504 count=1 name=sums\n"
            "conv c=4 h=7 w=7 filters=6 size=1 act=relu count=1 name=shifted\n"
            "gemm m=20 n=6 k=5 const=b count=1 name=\"a\u00A0_b\"\n"
            "gemm m=2 n=6 k=5 const=b beta=1 count=1 name=plus\n");
}

TEST_F(Import, OnnxNeverGuesses) {
  write_onnx_models();
  refuses("tilesmith import corners.onnx", "--dim 'past + 1=VALUE'");
  refuses("tilesmith import damaged.onnx", "may be damaged");
  refuses("tilesmith import convs.onnx", "--dim N=VALUE");
  refuses("tilesmith import convs.onnx --dim N=-1", "N must be a whole number");
  refuses("tilesmith import unknown.onnx", "does not know other.Mystery");
  refuses("head -c 300 convs.onnx >cut.onnx; tilesmith import cut.onnx", "cut short");
  refuses("tilesmith import absent.onnx", "No such file");
  EXPECT_THAT(succeeds("tilesmith import partly.onnx"),
              testing::AllOf(testing::StartsWith("conv c=4 h=9 w=9 filters=6 size=3 count=1 name=sums\n#"),
                             HasSubstr("'z': its type is float16"), HasSubstr("'v': ONNX cannot infer"),
                             HasSubstr("'u': its filters are not constant"), HasSubstr("1 other.Mystery")));
}

TEST_F(Import, OnnxsOwnModelsGiveTheShapesThatOnnxRuntimeRuns) {
  if (!fs::exists(SOURCE_DIR "/build/peers/python/onnxruntime"))
    GTEST_SKIP() << "bench/run installs ONNX Runtime";
  EXPECT_EQ(succeeds("export PYTHONPATH='" SOURCE_DIR "/build/peers/python'\n"
                     "for model in \"$PYTHONPATH\"/onnx/backend/test/data/light/*.onnx; do\n"
                     "  '" PYTHON_PROGRAM "' '" SOURCE_DIR
                     "/tests/import/against_runtime.py' \"$model\"; printf .; done"),
            ".........");
}

}  // namespace
}  // namespace tilesmith
