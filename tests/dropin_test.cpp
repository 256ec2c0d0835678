// Unmodified programs under the drop-ins, and `tilesmith record`.
#include "tests/support.h"

namespace tilesmith {
namespace {

using testing::Not;

// The scripts find the generic library in $lib, and Debian's reference BLAS and LAPACK before any other.
class DropIn : public InFolder {
 protected:
  static std::string set_up(const std::string& script) {
    return "lib='" BINARY_DIR "/tests/generic/lib'; source='" SOURCE_DIR
           "'; netlib=/usr/lib/x86_64-linux-gnu\n"
           "export LD_LIBRARY_PATH=$netlib/blas:$netlib/lapack:$lib; unset OMP_NUM_THREADS\n" +
           script;
  }
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  std::string runs(const std::string& script) const { return succeeds(set_up(script)); }
  void build_callers() const {
    runs(
        R"(cc "$source/tests/dropin/caller.c" -L$netlib/blas -L$netlib/lapack -l:libblas.so.3 -l:liblapack.so.3 -o caller
            cc "$source/tests/dropin/caller.c" -L"$lib" -ltilesmith_blas -o linked)");
  }
};

// NOLINTNEXTLINE(misc-multiple-inheritance): as GoogleTest has it.
class Netlib : public DropIn, public testing::WithParamInterface<char> {};

TEST_P(Netlib, ItsOwnTestsPassWithErrorExits) {
  const std::string report = runs(fmt::format(R"sh(
    export LD_PRELOAD=libtilesmith_blas.so
    TILESMITH_LOG=profile=fortran.txt $netlib/blas/xblat3{0} <$netlib/blas/{0}blat3.in
    TILESMITH_LOG=profile=c.txt $netlib/blas/x{0}cblat3 <$netlib/blas/{0}in3 >c.out
    TILESMITH_LOG=profile=lapack.txt $netlib/lapack/xlintst{0} <$netlib/lapack/{0}test.in >lapack.out
    grep -q ^gemm fortran.txt; grep -q ^gemm c.txt; grep -q ^trtri lapack.txt
    cat {0}blat3.out c.out lapack.out | tr A-Z a-z | tr -s ' ')sh",
                                              GetParam()));
  for (const char* line :
       {" {}gemm passed the tests of error-exits", " {}gemm passed the computational tests",
        "cblas_{}gemm passed the tests of error-exits", "cblas_{}gemm passed the column-major",
        "cblas_{}gemm passed the row-major", "{}tr routines passed the tests of the error exits",
        "all tests for {}tr routines passed", "end of tests\n total time"})
    EXPECT_THAT(report, HasSubstr(fmt::format(fmt::runtime(line), GetParam())));
  EXPECT_THAT(report, Not(testing::ContainsRegex("fail|suspect|\\*\\*\\*")));
}

INSTANTIATE_TEST_SUITE_P(All, Netlib, testing::Values('s', 'd', 'c', 'z'),
                         [](const auto& info) { return std::string(1, info.param); });

TEST_F(DropIn, ExportsOnlyItsRoutines) {
  EXPECT_EQ(runs("for name in blas darknet; do nm -D --defined-only \"$lib/libtilesmith_$name.so\" | cut -c20- "
                 "| xargs; done"),
            "cblas_cgemm cblas_dgemm cblas_sgemm cblas_zgemm cgemm_ ctrtri_ dgemm_ dtrtri_ sgemm_ strtri_ "
            "tilesmith_dropin zgemm_ ztrtri_\n"
            "gemm gemm_bin gemm_cpu gemm_gpu gemm_ongpu im2col_cpu im2col_cpu_ext tilesmith_dropin\n");
}

TEST_F(DropIn, ServesALinkedProgramFromAnyThreadOnOmpNumThreads) {
  build_callers();
  EXPECT_EQ(runs("./linked invert"), "0: 0.5 -0.75 9 0.25\n2: 0.5 -0.75 9 0\n");
  EXPECT_EQ(runs("TILESMITH_LOG=trace ./linked everywhere 2>trace; grep -c ^ts_sgemm trace"), "61\n");
  EXPECT_THAT(runs("OMP_NUM_THREADS=1 TILESMITH_LOG=trace ./linked once 2>&1"), HasSubstr(" on 1 thread "));
  EXPECT_THAT(runs("TILESMITH_LOG=trace ./linked once 2>&1"),
              HasSubstr(fmt::format(" on {} thread", usable_cpus())));
  EXPECT_EQ(runs("./linked bad 2>&1"), "tilesmith: argument 9 of cblas_sgemm is invalid\n");
}

TEST_F(DropIn, TakesItsThreadsFromABlassOwnVariablesFirst) {
  build_callers();
  for (const std::string variable : {"OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_THREAD_LIMIT"})
    EXPECT_THAT(runs(variable + "=1 OMP_NUM_THREADS=2 TILESMITH_LOG=trace ./linked once 2>&1"),
                HasSubstr(" on 1 thread "));
}

TEST_F(DropIn, LoadsNoOpenMpAndSoPinsNothing) {
  const std::string cpus = runs("grep Cpus_allowed: /proc/self/status");
  for (const char* way :
       {"LD_PRELOAD=libtilesmith_blas.so:libtilesmith_darknet.so", "tilesmith record -o calls.txt --"}) {
    EXPECT_EQ(runs(fmt::format("OMP_PROC_BIND=true {} sh -c 'grep Cpus_allowed: /proc/self/status; grep "
                               "omp[.-] /proc/$$/maps; true'",
                               way)),
              cpus);
  }
}

TEST_F(DropIn, FollowsAProgramsOwnOpenMpAndLeavesItAlone) {
  if (allowed_cpus() < 2) GTEST_SKIP();
  EXPECT_EQ(runs(R"sh(
    cc -fopenmp "$source/tests/dropin/openmp_host.c" -L$netlib/blas -l:libblas.so.3 -o host
    OMP_PROC_BIND=true OMP_NUM_THREADS=2 LD_PRELOAD=libtilesmith_blas.so ./host | sed "s/to $(nproc) CPUs/to all CPUs/")sh"),
            "2 threads after a parallel region\n3 threads after a call of its own, on up to all CPUs\n42 in "
            "its threads' data\n");
}

TEST_F(DropIn, LeavesAHostItsThreadsItsChildrenAndItsFaults) {
  runs(R"sh(cc -fopenmp "$source/tests/dropin/wary_host.c" -L$netlib/blas -l:libblas.so.3 -o host)sh");
  EXPECT_EQ(runs("OMP_NUM_THREADS=4 OPENBLAS_NUM_THREADS=2 LD_PRELOAD=libtilesmith_blas.so ./host"),
            "the child's region ended\n4 threads kept their data\nthe handler saw every fault\n");
}

TEST_F(DropIn, AlexeyAbsGemmGpuTakesTheHostsMemory) {
  write_file(path("fork.c"), "void* get_cuda_stream(void) { return 0; }");
  EXPECT_EQ(runs(R"sh(cc -shared -fPIC fork.c -o fork.so; /usr/bin/python3 -c '
import ctypes as c
c.CDLL("./fork.so")
three, out, one = c.c_float(3), c.c_float(1), c.c_float(1)
c.CDLL("libtilesmith_darknet.so").gemm_gpu(0, 0, 1, 1, 1, one, c.byref(three), 1, c.byref(three), 1, one, c.byref(out), 1)
print(out.value)')sh"),
            "10.0\n");
}

TEST_F(DropIn, LeavesWhatItCannotDoToTheProgramsOwnBlasOrStops) {
  build_callers();
  runs("tilesmith build 'trtri n=9' --generic workload -o few");
  EXPECT_THAT(runs("TILESMITH_LOG=trace LD_PRELOAD=few/lib/libtilesmith_blas.so ./caller once 2>&1"),
              HasSubstr("failed: this library has no kernel"));
  EXPECT_THAT(runs("TILESMITH_MAX_ISA=mmx LD_PRELOAD=libtilesmith_blas.so ./caller everywhere 2>&1"),
              HasSubstr("not in use"));
  const Outcome alone = shell("ulimit -c 0; LD_LIBRARY_PATH=few/lib ./linked once");
  EXPECT_EQ(alone.status, 128 + SIGABRT);
  EXPECT_THAT(alone.err, HasSubstr("cblas_sgemm failed, and the program has no other"));
}

TEST_F(DropIn, WithoutAHandlerOfTheProgramsItsOwnBlasReportsABadArgument) {
  write_file(path("lenient.c"),
             "void cblas_sgemm(void) { puts(\"tolerated\"); } void cblas_xerbla(void) { exit(9); } void "
             "strtri_(void) {}");
  EXPECT_EQ(
      runs(
          R"sh(cc -w -shared -fPIC lenient.c -o lenient.so; cc "$source/tests/dropin/caller.c" ./lenient.so -o lenient
    LD_PRELOAD=libtilesmith_blas.so ./lenient bad)sh"),
      "tolerated\n");
}

TEST_F(DropIn, UnderRecordASignalArrivesOnceAndAnIgnoredOneStaysIgnored) {
  for (const char* sending : {"os.killpg(0, 2)", "os.kill(os.getppid(), 2)"}) {
    EXPECT_EQ(succeeds(fmt::format(R"sh(setsid -w tilesmith record -o calls.txt -- /usr/bin/python3 -c '
import os, signal, time
signal.signal(2, lambda *_: print("got"))
{}
time.sleep(1)')sh",
                                   sending)),
              "got\n");
  }
  EXPECT_EQ(succeeds("trap '' INT; tilesmith record -o calls.txt -- sh -c 'kill -INT $$; echo survived'"),
            "survived\n");
}

TEST_F(DropIn, NumPyIsRight) {
  EXPECT_EQ(runs(R"sh(
    TILESMITH_LOG=profile=calls.txt LD_PRELOAD=libtilesmith_blas.so /usr/bin/python3 -c '
import numpy as np
random = np.random.default_rng(1)
for kind in "fdFD":
    a, b = (random.integers(-3, 4, (70, 90)) + 1j * random.integers(-3, 4, (70, 90)) for _ in "ab")
    a, b = (each.astype(kind) if kind.isupper() else each.real.astype(kind) for each in (a, b))
    for left, right in (a, b.T), (a.T, b), (a[:9, :70], b[:, 3:50]):
        assert np.array_equal(left @ right, np.einsum("ik,kj", left, right))
    assert np.all(np.ones((600_000, 2), kind).T @ np.ones((600_000, 3), kind) == 600_000)
    square = a[:, :70] + 300 * np.eye(70)
    assert np.allclose(np.linalg.inv(square) @ square, np.eye(70))'
    grep -c 'k=90 trans=nt' calls.txt)sh"),
            "4\n");
}

TEST_F(DropIn, DarknetsRoutinesEqualItsOwn) {
  runs(R"(/usr/bin/python3 "$source/tests/dropin/darknet_calls.py" "$lib/libtilesmith_darknet.so")");
}

TEST_F(DropIn, DarknetIsRecordedTunedAndPreloadedWithTheSameOutputs) {
  EXPECT_THAT(
      runs(R"sh(
    cc "$source/bench/dropins/darknet_forward.c" -isystem /usr/lib/darknet/include /usr/lib/darknet/libdarknet.so -Wl,-rpath,/usr/lib/darknet -o forward
    pass='./forward /usr/share/darknet/cfg/yolov3-tiny.cfg 1'
    $pass own; tilesmith record --darknet -o calls.txt -- $pass recorded; cmp own recorded
    grep 'm=16 ' calls.txt >one.txt; tilesmith tune one.txt --algorithm streaming --threads 1 --budget 1 -o out
    TILESMITH_LOG=trace=trace LD_PRELOAD=out/lib/libtilesmith_darknet.so $pass ours; grep -q 'm=16 .*-> tuned' trace
    /usr/bin/python3 -c '
import numpy as np
own, ours = np.fromfile("own", "f4"), np.fromfile("ours", "f4")
assert own.size == 255 * (169 + 676) and own.std() > 0.1 and np.abs(own - ours).max() < 1e-4'
    wc -l <calls.txt; cat calls.txt)sh"),
      HasSubstr("\n12\ngemm m=1024 n=169 k=4608 beta=1 count=1\ngemm m=256 n=676 k=3456 beta=1 count=1\n"
                "gemm m=512 n=169 k=2304 beta=1 count=2\n"));
}

TEST_F(DropIn, RecordCountsEveryThreadAndProcessHoweverItEnds) {
  build_callers();
  for (const std::string program : {"caller", "linked"}) {
    EXPECT_EQ(runs(fmt::format("tilesmith record -o calls.txt -- sh -c './{0} everywhere && ./{0} invert "
                               ">/dev/null; ./{0} die; true'; cat calls.txt",
                               program)),
              "gemm m=300 n=300 k=300 trans=nt count=60\n"
              "gemm m=300 n=300 k=7 trans=nt lda=300 ldb=300 count=1\n"
              "gemm m=300 n=2 k=3 trans=tn ldb=300 ldc=300 count=1\n"
              "trtri n=2 count=2\n");
  }
}

TEST_F(DropIn, RecordLeavesTheCommandsArgumentsStreamsAndStatusAlone) {
  build_callers();
  const Outcome outcome = shell(set_up(
      R"sh(echo in | tilesmith record -o calls.txt -- sh -c 'cat; printf "<%s>" "$@"; ./caller once; exit 7' sh '[a,b]' '' -o --)sh"));
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.out, "in\n<[a,b]><><-o><-->");
  EXPECT_EQ(outcome.err, "tilesmith: wrote 1 problem(s) to calls.txt\n");
  EXPECT_EQ(
      runs(
          R"sh(rm calls.txt; tilesmith record -o calls.txt -- sh -c './caller once; touch ready; exec sleep 99' &
    until [[ -e ready ]]; do sleep 0.05; done; kill $!; wait $! || echo $?; wc -l <calls.txt)sh"),
      "143\n1\n");
  EXPECT_EQ(shell("tilesmith record -o calls.txt -- ./absent").status, 127);
  refuses("tilesmith record -o absent/calls.txt -- touch ran", "cannot write in");
  refuses("tilesmith record -o calls.txt touch ran", "needs a command");
  EXPECT_FALSE(fs::exists(path("ran")));
}

TEST_F(DropIn, RecordSaysWhyItMayHaveSeenNothingAndKeepsTheOldFile) {
  EXPECT_THAT(succeeds("echo gemm m=1 n=1 k=1 count=1 >calls.txt; echo 'int main(){}' | cc -static -xc - -o "
                       "alone; tilesmith record "
                       "-o calls.txt -- ./alone 2>&1"),
              HasSubstr("The program is statically linked"));
  EXPECT_THAT(succeeds("tilesmith record -o calls.txt -- true 2>&1"),
              testing::AllOf(HasSubstr("bundled BLAS"), HasSubstr("--darknet")));
  EXPECT_EQ(read_file(path("calls.txt")), "gemm m=1 n=1 k=1 count=1\n");
}

TEST_F(DropIn, ARecordedLapackRunIsTunedWhereItsTimeIs) {
  EXPECT_THAT(runs(R"sh(
    tilesmith record -o calls.txt -- $netlib/lapack/xlintsts <$netlib/lapack/stest.in >/dev/null
    (($(wc -l <calls.txt) > 5000)); echo 'gemm m=40 n=41 k=42 count=1000000000' >>calls.txt
    tilesmith tune calls.txt --budget 5 --threads 1 -o out 2>progress; (($(wc -l <progress) < 20)); cat progress)sh"),
              testing::AllOf(HasSubstr("The budget goes to 1 problem(s), which take 100%"),
                             HasSubstr("[1/1] gemm m=40 n=41 k=42")));
}

}  // namespace
}  // namespace tilesmith
