#include "tuner/record/record.h"

#include <algorithm>

#include "runtime/dropin/tally.h"
#include "runtime/error.h"
#include "runtime/problem/gemm.h"
#include "runtime/problem/text.h"
#include "tuner/library/library.h"
#include "tuner/system/foreground.h"
#include "tuner/system/output_file.h"

namespace tilesmith {
namespace {

// The generic kernels serve a program that is linked with a drop-in, and has no other library to take its
// calls.
std::string build_dropins(const Recording& recording, const Compiler& compiler, const fs::path& folder) {
  if (folder.string().find_first_of(" :$") != std::string::npos)
    reject("LD_PRELOAD cannot name a file in {:?}; set TMPDIR to a folder without a space, a colon or a $",
           folder.parent_path().string());
  write_generic_library({}, compiler, folder);
  std::string files = folder / "lib/libtilesmith_blas.so";
  if (recording.takes_darknet) files += ":" + (folder / "lib/libtilesmith_darknet.so").string();
  return files;
}

// Those with the most arithmetic come first.
Workload workload_of(const Tally& tally, std::ostream& log) {
  Workload workload;
  std::map<Key, size_t> positions;
  int64_t refused = 0;
  std::string reason;
  for (const auto& [key, calls] :
       std::span(tally.entries).first(std::min<uint64_t>(tally.used, Tally::capacity))) {
    if (calls == 0) continue;
    Problem problem{.key = key, .beta = key[0] == gemm::id ? key[gemm::beta_kind] : 0};
    try {
      operation_of(key).finish(problem);
      problem = parse_problem(to_text(problem));
    } catch (const Error& error) {
      refused += calls;
      reason = error.what();
      continue;
    }
    const auto [position, is_new] = positions.try_emplace(problem.key, workload.size());
    if (is_new) workload.push_back({problem, 0});
    workload[position->second].count += calls;
  }
  if (refused > 0)
    log << fmt::format("Left out {} call(s) that Tilesmith does not take, such as one where {}.\n", refused,
                       reason);
  if (tally.calls_past_capacity > 0)
    log << fmt::format("Left out {} call(s) past the first {} problems.\n", tally.calls_past_capacity.load(),
                       Tally::capacity);
  std::ranges::sort(workload, std::greater(), [](const WorkloadEntry& entry) {
    return std::pair(flops_of(entry.problem.key) * static_cast<double>(entry.count), entry.problem.key);
  });
  return workload;
}

// A workload with names, comments or other spellings is somebody's own work.
bool is_recorded(const fs::path& file) {
  Workload workload = read_workload({file});
  for (WorkloadEntry& entry : workload) entry.name.clear();
  return to_text(workload) == read_file(file);
}

std::string reasons_for_no_calls(const Recording& recording, const Tally& tally) {
  if (tally.programs == 0)
    return "No process loaded the recorder. The program is statically linked, set-user-ID, built with a "
           "sanitizer, or for another "
           "architecture.\n";
  return fmt::format(
      "It may not call gemm or trtri at all. Or else preloading cannot reach its calls:\n"
      "- its BLAS is statically linked;\n"
      "- it has a bundled BLAS under other names, as NumPy and SciPy from PyPI do;\n"
      "- it starts the work with LD_PRELOAD cleared, as sudo and containers do;\n"
      "- {}.\n",
      recording.takes_darknet
          ? "it has darknet's gemm built in, as the `darknet` program does; link with libdarknet.so"
          : "it calls darknet's gemm, which takes --darknet");
}

}  // namespace

int record(const Recording& recording, const Compiler& compiler, std::ostream& log) {
  if (is_model_file(recording.output))
    reject("{} would be taken for a model; give it another extension", recording.output.string());
  const OutputFile output(recording.output, {"a recorded workload", is_recorded});
  const TemporaryFolder folder;
  std::string preload = build_dropins(recording, compiler, folder.path());
  if (const char* others = std::getenv("LD_PRELOAD"); others != nullptr && *others != '\0')
    preload += std::string(":") + others;
  const fs::path tally_file = folder.path() / "tally";
  write_file(tally_file, "");
  fs::resize_file(tally_file, sizeof(Tally));
  const Tally* tally = Tally::map(tally_file.c_str());
  if (tally == nullptr) throw std::runtime_error("cannot map " + tally_file.string());

  const int status =
      run_in_foreground(recording.command, {{"LD_PRELOAD", preload}, {tally_variable, tally_file}});
  const Workload workload = workload_of(*tally, log);
  if (workload.empty()) {
    log << fmt::format("tilesmith: saw no call, so {} is not written.\n{}", recording.output.string(),
                       reasons_for_no_calls(recording, *tally));
  } else {
    output.write(to_text(workload));
    log << fmt::format("tilesmith: wrote {} problem(s) to {}\n", workload.size(), recording.output.string());
  }
  return status;
}

}  // namespace tilesmith
