// Tilesmith away from its checkout, and its libraries among an application's other parts.
#include "tests/support.h"

namespace tilesmith {
namespace {

using Install = InFolder;

const std::string tools = "cmake='" CMAKE_PROGRAM "' ninja='" NINJA_PROGRAM "' python='" PYTHON_PROGRAM
                          "' source='" SOURCE_DIR "' build='" BINARY_DIR "'\n";

TEST_F(Install, WorksWhereverItIsMovedAndGivesAnApplicationATargetThatFollowsItsFiles) {
  const std::string out = succeeds(tools + R"sh(
    "$cmake" --install "$build" --prefix first >&2; mv first 'moved here'; PATH=$PWD/'moved here'/bin:$PATH
    ldd 'moved here'/bin/tilesmith{,-compile} | grep -cE '(Halide|icudata|mimalloc).*moved here'
    ls 'moved here'/share/tilesmith/licences/{halide/LICENSE*,libglib*/{copyright,LGPL*},libicu*/copyright,libfmt*/copyright} >&2
    if grep -rl "$source" 'moved here'/{bin/tilesmith-onnx,lib/cmake}; then exit 1; fi

    cp -r "$source/examples/cmake" 'my app'
    "$cmake" -S 'my app' -B app -G Ninja -DCMAKE_MAKE_PROGRAM="$ninja" -DCMAKE_PREFIX_PATH="$(tilesmith --prefix)" >&2
    "$ninja" -C app >&2; app/dense | cut -d' ' -f1-3; "$ninja" -C app | tail -n 1
    tilesmith tune 'my app/workload.txt' --algorithm packed --threads 1 --budget 0.1 >&2
    tilesmith export -o 'my app/schedules.txt'
    "$ninja" -C app >&2; app/dense | cut -d' ' -f1-3

    TILESMITH_PYTHON=$python tilesmith report -o page.html; grep -c '<svg' page.html >&2)sh");
  EXPECT_EQ(out, "4\n33, by generic\nninja: no work to do.\n33, by tuned\n");
}

TEST_F(Install, TheSameInputsBuildTheSameBytes) {
  succeeds(tools + R"sh(
    build() { tilesmith build --schedules "$build/tests/tuned.txt" --generic workload -o "$1"; }
    build one; mkdir tmp elsewhere; cd elsewhere
    TMPDIR=$PWD/../tmp OMP_NUM_THREADS=1 TZ=Asia/Tokyo build 'a longer name'
    grep -q 'tuned .* winograd' ../one/lib/libtilesmith.so; diff -r ../one 'a longer name')sh");
}

TEST_F(Install, TheStaticLibraryRunsBesideHalidesRuntimeAndAnotherLibrary) {
  EXPECT_EQ(succeeds(tools + R"sh(
    halide=$("$python" -B "$source/tests/install/pipeline.py")
    link() { cc "$source/tests/install/neighbours.c" -I"$1/include" "${@:2}" "$1/lib/libtilesmith.a" -lstdc++ -lm; }
    link "$build/tests/tuned" -DPLUGIN -shared -fPIC -Wl,--exclude-libs,ALL -o plugin.so
    link "$build/tests/generic" caller.cpp pipeline.o -I"$halide/include" -Wl,--export-dynamic-symbol='halide_*,--export-dynamic-symbol=ts_*' -o app
    ./app)sh"),
            "797\n1200 gener\n1200 tuned\n797\n1200 gener\n1200 tuned\n");
}

TEST_F(Install, ALibraryTakesOnlyTheCpusThatItIsAllowed) {
  const std::string out = succeeds(tools + R"sh(
    cc "$source/examples/app/main.c" -I"$build/tests/generic/include" -L"$build/tests/generic/lib" -ltilesmith -o app
    export LD_LIBRARY_PATH=$build/tests/generic/lib TILESMITH_LOG=trace
    threads() { "$@" 2>&1 | grep -om1 'on [0-9]* thread'; }
    threads env -u OMP_NUM_THREADS taskset -c "$(taskset -pc $$ | grep -o '[0-9]*$')" ./app
    for quota in 150000 max; do
      OMP_NUM_THREADS=7 threads unshare --map-root-user --mount sh -c "mount -t tmpfs none /sys/fs/cgroup && echo $quota 100000 >/sys/fs/cgroup/cpu.max && ./app"
    done)sh");
  EXPECT_EQ(out, "on 1 thread\non 2 thread\non 7 thread\n");
}

TEST_F(Install, TuneTakesOnlyTheMemoryThatItsGroupAllows) {
  refuses(R"sh(unshare --map-root-user --mount sh -c "mount -t tmpfs none /sys/fs/cgroup &&
    echo $((400 << 20)) >/sys/fs/cgroup/memory.max && tilesmith tune 'gemm m=3000 n=3000 k=3000'")sh",
          "the limit is 300 MiB");
}

}  // namespace
}  // namespace tilesmith
