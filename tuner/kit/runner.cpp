// A kit's `run`: verifies and times the kernels beside it. It needs nothing but the C library.
#include <CLI/CLI.hpp>
#include <cstring>
#include <fstream>
#include <iostream>

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/problem/text.h"
#include "tuner/kit/format.h"
#include "tuner/measure/failure.h"
#include "tuner/system/exit_status.h"

using namespace tilesmith;

namespace {

constexpr double final_seconds = 2;

class KitRun {
 public:
  KitRun(const fs::path& folder, const Manifest& manifest, fs::path results)
      : worker_(folder / "tilesmith-measure"), results_(std::move(results)), cache_(manifest.cache) {
    if (manifest.isa != Isa::cuda && !can_run(host_features(), manifest.isa))
      reject("this kit is for {}, and this CPU's best is {}", to_text(manifest.isa), to_text(host_features()));
    // Its winners would displace faster generic kernels, which they never met.
    const Isa features = with_host_extensions(manifest.isa);
    const auto is_bf16 = [](const KitProblem& entry) { return input_type(entry.problem.key) == bf16; };
    if (features != manifest.isa && std::ranges::any_of(manifest.problems, is_bf16))
      reject("this CPU has instructions for bf16, so make the kit with --isa {}", to_text(features));
    target_ = manifest.isa == Isa::cuda ? gpu_target()
                                        : Target{host_cpu(), tier_of(manifest.isa),
                                                 manifest.threads == 0 ? host_threads() : manifest.threads};
    prepare_to_append(results_);
    stream_.open(results_, std::ios::app);
    if (!stream_) reject("cannot write {}: {}", results_.string(), std::strerror(errno));
    std::cerr << fmt::format("Timing {} problem(s) on {}\n", manifest.problems.size(), target_.name());
  }

  std::string time(KitProblem entry) {
    Contest contest(worker_, entry.problem, {target_.threads, default_memory_limit(), cache_}, entry.generic);
    contest.verify_generic();
    contest.time_generic();
    std::vector<Entrant>& candidates = entry.candidates;
    for (Entrant& entrant : candidates) {
      contest.measure(entrant);
      write({run_, target_, entry.problem, {entrant.result}});
    }
    const size_t trials = candidates.size();
    const size_t failed =
        std::erase_if(candidates, [](const Entrant& entrant) { return !entrant.result.measurement; });
    std::ranges::sort(candidates, {}, [](const Entrant& entrant) { return entrant.result.measurement->ratio; });
    candidates.resize(std::min(candidates.size(), finalists));
    candidates.insert(candidates.end(), entry.incumbents.begin(), entry.incumbents.end());
    const Final final = contest.hold_final(candidates, final_seconds, entry.generic_may_win);
    write({run_, target_, entry.problem, final.results, final.winner});
    return fmt::format("{} trials, {} failed; {}", trials, failed, final.verdict());
  }

 private:
  void write(const ResultLine& line) {
    if (!(stream_ << to_json(line) << std::flush))
      throw std::runtime_error(fmt::format("cannot write {}: {}", results_.string(), std::strerror(errno)));
  }

  fs::path worker_;
  fs::path results_;
  Cache cache_;
  std::ofstream stream_;
  Run run_ = new_run();
  Target target_;
};

int run(int argc, char** argv) {
  const fs::path folder = fs::canonical("/proc/self/exe").parent_path();
  std::string results = folder / results_name;
  CLI::App app("Verifies and times this kit's kernels. Take the results back to `tilesmith merge`.");
  app.add_option("-o,--output", results, "Add the results to this file (default: results.jsonl in the kit)")
      ->type_name("FILE");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : exit_bad_input;
  }

  const Manifest manifest = read_manifest(folder);
  KitRun kit(folder, manifest, results);
  int status = 0;
  for (size_t done = 0; const KitProblem& entry : manifest.problems) {
    std::cerr << fmt::format("[{}/{}] {}\n", ++done, manifest.problems.size(), to_text(entry.problem));
    try {
      std::cerr << fmt::format("  {}\n", kit.time(entry));
    } catch (const KernelFailure& failure) {
      std::cerr << fmt::format("  failed ({}): {}\n", failure.status(), failure.what());
      status = exit_failed;
    } catch (const MachineBusy& busy) {
      std::cerr << fmt::format("  {}\n", busy.what());
      status = exit_failed;
    }
  }
  std::cerr << fmt::format("Wrote {}\n", results);
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  return exit_status_of([&] { return run(argc, argv); });
}
