// No command loses a file of its user's.
#include "tests/support.h"
#include "tuner/system/output_file.h"

namespace tilesmith {
namespace {

class Outputs : public InFolder {
 protected:
  void tune() const { succeeds("tilesmith tune 'gemm m=9 n=9 k=9' --threads 1 --budget 0.1 -o tuned"); }
  void build_caller() const {
    succeeds("cc '" SOURCE_DIR
             "/tests/dropin/caller.c' -L/usr/lib/x86_64-linux-gnu/{blas,lapack} -l:libblas.so.3 "
             "-l:liblapack.so.3 -o caller");
  }
};

TEST_F(Outputs, EachCommandReplacesOnlyItsOwnKindOfFile) {
  tune();
  build_caller();
  const std::map<std::string, std::string> writers{
      {"calls.txt", "tilesmith record -o {} -- ./caller once"},
      {"winners.txt", "tilesmith export -o {}"},
      {"report.html", "tilesmith report -o {}"},
      {"finished.txt",
       "tilesmith tune 'gemm m=9 n=9 k=9' --threads 1 --budget 0.1 --db other.db --checkpoint {}"}};
  for (const auto& [file, command] : writers)
    succeeds(fmt::format(fmt::runtime(command + "; " + command), file, file));
  succeeds(
      "echo 'Dear reader,' >notes.txt; printf '<!DOCTYPE html>\\nMine\\n' >mine.html; sha1sum $(find . "
      "-maxdepth 1 -type f) >../sums.$$; mv ../sums.$$ sums");
  for (const auto& [own, command] : writers) {
    for (const char* file :
         {"tilesmith.db", "caller", "notes.txt", "mine.html", "calls.txt", "winners.txt", "report.html"}) {
      if (file != own) refuses(fmt::format(fmt::runtime(command), file), "it exists, and is not");
    }
  }
  for (const char* own : {"name=fc", "# A note"})
    refuses(
        fmt::format("echo 'gemm m=1 n=2 k=3 count=1 {}' >own.txt; tilesmith record -o own.txt -- ./caller once",
                    own),
        "is not a recorded workload");
  refuses("cp caller run; tilesmith kit 'gemm m=9 n=9 k=9' --isa baseline -o .", "is not a kit's");
  succeeds("sha1sum -c sums; cmp caller run");
}

TEST_F(Outputs, AFullDiskKeepsTheOldWorkload) {
  build_caller();
  write_file(path("full.sh"), R"sh(
    mkdir small; mount -t tmpfs -o size=8k none small; echo 'gemm m=1 n=2 k=3 count=1' >small/calls.txt
    for name in calls new; do tilesmith record -o small/$name.txt -- ./caller once >/dev/null; echo $?; done
    ls -A small; cat small/calls.txt)sh");
  const Outcome outcome = shell("unshare --map-root-user --mount bash full.sh");
  EXPECT_EQ(outcome.out, "1\n1\ncalls.txt\ngemm m=1 n=2 k=3 count=1\n");
  EXPECT_THAT(outcome.err, HasSubstr("No space left"));
}

TEST_F(Outputs, ALinkAPipeAndPermissionsStay) {
  const FileKind any{"any", [](const fs::path&) { return true; }};
  succeeds("ln -s real link");
  OutputFile(path("link"), any).write("first");
  fs::permissions(path("real"), fs::perms::owner_all);
  OutputFile(path("link"), any).write("second");
  EXPECT_EQ(succeeds("readlink link; stat -c %a real; cat real"), "real\n700\nsecond");
  tune();
  EXPECT_THAT(succeeds("tilesmith export -o /dev/stdout | cat"), HasSubstr("gemm m=9"));
  EXPECT_THAT(succeeds("(echo before; tilesmith export -o /dev/stdout; echo after) >log; cat log"),
              testing::MatchesRegex("before\nschedules.*gemm m=9.*\nafter\n"));
}

TEST_F(Outputs, NeitherAFileBeingReadNorALockedFolderIsATrap) {
  tune();
  EXPECT_EQ(succeeds("echo mine >notes; tilesmith export -o /dev/stdin <notes || cat notes"), "mine\n");
  EXPECT_EQ(succeeds("timeout -s KILL 100 flock . tilesmith export -o all.txt; grep -c ^gemm all.txt"), "1\n");
}

TEST_F(Outputs, ExportKeepsTheFilesOtherWinners) {
  tune();
  const Outcome outcome = shell(R"sh(
    tilesmith export >own.txt
    sed 's/processor="[^"]*"/processor="Another"/' own.txt >theirs.txt
    sed 's/check=.*/check=0/' own.txt | cat - theirs.txt >winners.txt
    tilesmith export -o winners.txt; sort -u own.txt theirs.txt | diff - <(sort winners.txt))sh");
  EXPECT_EQ(outcome.status, 0) << outcome.out;
  EXPECT_THAT(outcome.err, HasSubstr("Kept the 1 winner(s)"));
}

TEST_F(Outputs, ExportsAtOneTimeLoseNoWinner) {
  tune();
  EXPECT_EQ(succeeds(R"sh(
    tilesmith export >own.txt
    for i in {1..8}; do sed "s/processor=\"[^\"]*/processor=\"$i/" own.txt >$i.txt; done
    for i in {1..8}; do tilesmith export --schedules $i.txt -o all.txt & done
    wait; grep -c ^gemm all.txt)sh"),
            "8\n");
}

TEST_F(Outputs, ALibrarySaysWhichWinnersItDrops) {
  tune();
  EXPECT_THAT(shell("tilesmith tune 'gemm m=8 n=8 k=8' --threads 1 --budget 0.1 -o tuned").err,
              HasSubstr("had 1 more winner(s), such as that of 'gemm m=9 n=9 k=9'"));
  EXPECT_THAT(shell("tilesmith build -o tuned").err, testing::Not(HasSubstr("Warning")));
}

TEST_F(Outputs, TheNextBuildRemovesAKilledOnesFoldersButNoLivingOnes) {
  fs::create_directory(path("out"));
  const TemporaryFolder living(path("out"));
  EXPECT_EQ(succeeds(R"sh(
    mkdir bin tmp; export TMPDIR=$PWD/tmp
    printf '#!/bin/sh\nkill -9 $PPID\n' >bin/objcopy; chmod +x bin/objcopy
    count() { ls -d {out,tmp}/.tilesmith-* 2>/dev/null | wc -l; }
    PATH=$PWD/bin:$PATH tilesmith build -o out || (($(count) > 2))
    tilesmith build -o out; count)sh"),
            "1\n");
  EXPECT_TRUE(fs::exists(living.path()));
  succeeds(
      "mkdir out/.tilesmith-remote; echo 'Another host' >out/.tilesmith-remote/lock; tilesmith build -o out; "
      "test -d out/.tilesmith-remote");
}

}  // namespace
}  // namespace tilesmith
