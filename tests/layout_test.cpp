// The rules of docs/architecture.md that a search of the source can check.
#include "tests/support.h"

namespace tilesmith {
namespace {

using Layout = InFolder;

TEST_F(Layout, OnlyOneFolderNamesHalidesInternals) {
  EXPECT_EQ(succeeds("cd '" SOURCE_DIR
                     "'; grep -rl 'Internal[:;]' bench examples generators python runtime tests tuner "
                     "--include=*.cpp --include=*.h --exclude=layout_test.cpp | xargs dirname | sort -u"),
            "generators/halide\n");
}

TEST_F(Layout, NoFoldersIncludeEachOtherInACycle) {
  // A program's main file may include anything. tsort fails on a cycle.
  const std::string order = succeeds("cd '" SOURCE_DIR R"sh('
    grep -rE '^#include "(generators|tuner)/[a-z]+/' generators tuner --include=*.cpp --include=*.h --exclude=compile_worker.cpp |
      sed -E 's|^([a-z]+/[a-z]+)[^"]*"([a-z]+/[a-z]+).*|\1 \2|' | tsort)sh");
  EXPECT_LT(order.find("tuner/search"), order.find("generators/halide"));
}

}  // namespace
}  // namespace tilesmith
