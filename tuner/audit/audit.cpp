#include "tuner/audit/audit.h"

#include "runtime/cpu.h"
#include "runtime/problem/text.h"
#include "tuner/library/library.h"
#include "tuner/measure/built_library.h"
#include "tuner/measure/timed_team.h"
#include "tuner/system/interrupt.h"
#include "tuner/system/table.h"

namespace tilesmith {
namespace {

// A slow race is run again, for longer, before it counts.
constexpr std::array race_lengths{0.1, 0.5, 2.0};

constexpr const char* smallest_problem = "gemm m=1 n=1 k=1";

struct Gain {
  double whole = 1;
  double of_kernel = 1;  // At most.
};

constexpr std::array untuned_samples{"gemm m=37 n=53 k=71",
                                     "gemm m=2 n=2 k=300001 type=c32",
                                     "gemm m=130 n=3 k=300 trans=nt type=f64 beta=1",
                                     "gemm m=19 n=33 k=21 trans=cn type=c32 batch=3",
                                     "conv c=19 h=14 w=15 filters=33 size=3 pad=1 act=relu",
                                     "conv c=24 h=9 w=9 filters=24 size=3 stride=2 groups=24 layout=nhwc",
                                     "gemm m=21 n=35 k=301 type=bf16 const=b",
                                     "conv c=9 h=7 w=8 filters=17 size=3 type=f16 out_type=f32",
                                     "gemm_bin m=35 n=41 k=67",
                                     "trtri n=45 batch=5"};

struct Finding {
  std::string verdict = "ok";
  std::string error, speedup, note;
};

// It runs as on a CPU whose best instruction set is the row's.
BuiltLibrary load(const fs::path& file, const TunedRow& row) {
  setenv("TILESMITH_MAX_ISA",
         std::string(to_text(row.target.isa == Isa::cuda ? host_isa() : row.needs)).c_str(), 1);
  BuiltLibrary library(file);
  library.set_threads(row.target.threads);
  return library;
}

double largest_error(const BuiltLibrary& library, const Problem& problem) {
  double error = 0;
  std::vector<Problem> sizes = timed_sizes(problem);
  if (has_range(problem)) sizes.push_back(at_size(problem, least_of(problem)));
  for (const Problem& one : sizes) error = std::max(error, library.verify(problem, one));
  return error;
}

// At least what the API adds to a kernel's time. Tuning times bare kernels.
double seconds_of_a_call(const BuiltLibrary& generic) {
  const Problem smallest = parse_problem(smallest_problem);
  const TimedCase timed(smallest);
  return median(race({generic.plan(smallest, smallest, timed.operands, timed.placed).run}, 5, {})[0]);
}

Gain gain_over(const BuiltLibrary& generic, const BuiltLibrary& library, const Problem& problem, int threads,
               double seconds, double api_seconds) {
  TimedTeam team(threads);
  for (const BuiltLibrary* one : {&generic, &library}) one->set_thread_pool(team.pool());
  const std::vector<Problem> sizes = timed_sizes(problem);
  const RaceRules rules{stopwatch_for(problem.key, team.stopwatch())};
  Gain gain;
  for (const Problem& one : sizes) {
    const auto [operands, placed] = TimedCase(one);
    const std::function<void()> own = library.plan(problem, one, operands, placed).run;
    const std::function<void()> rival = generic.plan(problem, one, operands, placed).run;
    const double round = 2 * race_seconds(*stopwatch_for(problem.key)(own));
    const std::vector<Samples> samples =
        race({rival, own}, std::clamp(static_cast<int>(seconds / round), 3, 301), rules);
    const double ratio = median_ratio(samples[0], samples[1]);
    const double kernels_share = std::max(0.25, 1 - api_seconds / median(samples[1]));
    const double weight = 1 / static_cast<double>(sizes.size());
    gain.whole *= std::pow(ratio, weight);
    gain.of_kernel *= std::pow(std::max(ratio, (ratio - 1) / kernels_share + 1), weight);
  }
  return gain;
}

Finding check_results(const fs::path& file, const TunedRow& row) try {
  return {.error = fmt::format("{:.0e}", largest_error(load(file, row), row.problem))};
} catch (const WrongResult& wrong) {
  return {.verdict = "WRONG", .note = wrong.what()};
} catch (const Error& error) {
  return {.verdict = error.status() == TS_UNSUPPORTED ? "UNSERVED" : "FAILED", .note = error.what()};
}

bool can_run_here(const TunedRow& row) try {
  return row.target.isa == Isa::cuda ? !gpu_target().processor.empty() : can_run(host_features(), row.needs);
} catch (const Error&) {
  return false;
}

Finding check_tuned(const AuditOrder& order, const TunedRow& row, const fs::path& generic) {
  if (!can_run_here(row)) return {.verdict = "skipped", .note = "this machine cannot run it"};
  Finding finding = check_results(order.library, row);
  if (finding.verdict != "ok") return finding;
  if (row.target.threads > allowed_cpus()) {
    finding.note = "not timed: there are fewer CPUs than threads";
    return finding;
  }
  const double least = row.speedup * (1 - order.tolerance);
  Gain gain;
  try {
    const BuiltLibrary rival = load(generic, row);
    const BuiltLibrary own = load(order.library, row);
    const double api_seconds = seconds_of_a_call(rival);
    for (const double seconds : race_lengths) {
      gain = gain_over(rival, own, row.problem, row.target.threads, seconds, api_seconds);
      if (gain.of_kernel >= least) break;
    }
  } catch (const MachineBusy& busy) {
    finding.note = fmt::format("its speed {}", busy.what());
    return finding;
  }
  finding.speedup = fmt::format("{:.2f}x", gain.whole);
  if (gain.of_kernel < least) finding.verdict = "SLOW";
  if (!is_here(row.target)) finding.note = "tuned on " + row.target.processor;
  return finding;
}

}  // namespace

void audit(const AuditOrder& order, const Compiler& compiler, std::ostream& out, std::ostream& progress) {
  Selection fallbacks{.generic = GenericChoice::workload};
  for (const TunedRow& row : order.tuned) {
    if (can_run_here(row)) fallbacks.workload.push_back({row.problem});
  }
  if (fallbacks.workload.empty() && !order.tuned.empty())
    throw std::runtime_error(
        fmt::format("none of its tuned kernels can run here; they are for {}", order.tuned[0].target.name()));
  fallbacks.workload.push_back({parse_problem(smallest_problem)});
  const TemporaryFolder generic;
  if (!order.tuned.empty()) write_generic_library(fallbacks, compiler, generic.path(), api_library);

  std::vector<std::vector<std::string>> rows{
      {"", "problem", "isa", "threads", "error", "vs generic", "when tuned", ""}};
  int failures = 0;
  const auto note = [&](const Problem& problem, const Target& target, const std::string& recorded,
                        const Finding& finding) {
    rows.push_back({finding.verdict, to_text(problem), std::string(to_text(target.isa)),
                    std::to_string(target.threads), finding.error, finding.speedup, recorded, finding.note});
    failures += finding.verdict == "ok" || finding.verdict == "skipped" ? 0 : 1;
  };
  // If a kernel crashes, the last of these names it.
  const auto announce = [&](const Problem& problem) {
    throw_if_interrupted();
    progress << fmt::format("Checking {}\n", to_text(problem));
  };
  for (const TunedRow& row : order.tuned) {
    announce(row.problem);
    note(row.problem, row.target, fmt::format("{:.2f}x", row.speedup),
         check_tuned(order, row, shared_library_in(generic.path())));
  }
  const Workload untuned =
      order.workload.empty() ? read_workload({untuned_samples.begin(), untuned_samples.end()}) : order.workload;
  for (const WorkloadEntry& entry : untuned) {
    announce(entry.problem);
    const Target target{host_cpu(), is_on_gpu(entry.problem.key) ? Isa::cuda : host_isa(), host_threads()};
    const Finding finding = check_results(order.library, {entry.problem, target, features_of(target)});
    if (!order.workload.empty() || finding.verdict != "UNSERVED") note(entry.problem, target, "", finding);
  }
  if (rows.size() == 1)
    reject("it has no tuned kernels and few generic ones, so name the workload that it was built for");
  out << format_table(rows, "<<<>>>><") << std::flush;
  if (failures > 0)
    throw std::runtime_error(fmt::format("{} of {} check(s) failed", failures, rows.size() - 1));
}

}  // namespace tilesmith
