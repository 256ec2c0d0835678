#include "tuner/search/renewal.h"

#include <fmt/format.h>

#include <map>

#include "runtime/problem/text.h"
#include "tuner/measure/failure.h"

namespace tilesmith {
namespace {

using Places = std::map<std::pair<Target, std::string>, std::vector<Winner>>;

Places by_place(const std::vector<Winner>& winners) {
  Places places;
  for (const Winner& winner : winners) {
    std::vector<Winner>& rivals = places[{winner.target, to_text(winner.problem)}];
    const auto is_same = [&](const Winner& rival) { return check_of(rival) == check_of(winner); };
    if (std::ranges::none_of(rivals, is_same)) rivals.push_back(winner);
  }
  return places;
}

// Returns what it could not settle.
std::vector<Winner> settle(const std::vector<Winner>& rivals, const Catalogue& generic,
                           const Compiler& compiler, Database& database, WhenBusy when_busy,
                           std::ostream& log) try {
  const auto& [problem, target, trial, measurement, run] = rivals[0];
  if (!can_time_here(target) || measuring_bytes(problem) > default_memory_limit()) return rivals;
  log << fmt::format("Verifying and timing '{}' again, on {}\n", to_text(problem), target.name());
  const TuningContext context{.compiler = compiler,
                              .database = database,
                              .progress = log,
                              .cpu = target,
                              .memory_limit = default_memory_limit(),
                              .cache = measurement.cache,
                              .claims = rivals};
  ProblemTuner tuner(context, problem, generic);
  try {
    tuner.settle();
    return {};
  } catch (const MachineBusy& busy) {
    log << fmt::format("  {}\n", busy.what());
  }
  if (when_busy == WhenBusy::all_rivals) return rivals;
  const std::optional<Trial> right = tuner.first_right_claim();
  log << (right ? "  A schedule that is still right stays.\n"
                : "  No schedule passed verification, so the generic kernel serves it.\n");
  if (!right) return {};
  return {{problem, target, *right}};
} catch (const KernelFailure& failure) {
  log << fmt::format("  failed ({}): {}\n", failure.status(), failure.what());
  return rivals;
}

}  // namespace

std::vector<Winner> settle_claims(const std::vector<Winner>& claims, const Compiler& compiler,
                                  Database& database, WhenBusy when_busy, std::ostream& log) {
  const Catalogue generic(compiler.installation());
  std::vector<Winner> unsettled;
  for (const auto& [place, rivals] : by_place(claims))
    std::ranges::move(settle(rivals, generic, compiler, database, when_busy, log),
                      std::back_inserter(unsettled));
  return unsettled;
}

std::vector<Winner> renewed(const std::vector<Winner>& winners, const Compiler& compiler, WhenBusy when_busy,
                            std::ostream& log) {
  std::vector<Winner> sure;
  std::vector<Winner> unsure;
  for (const auto& [place, rivals] : by_place(winners)) {
    const bool is_sure = rivals.size() == 1 && !is_stale(rivals[0]);
    std::ranges::copy(rivals, std::back_inserter(is_sure ? sure : unsure));
  }
  if (unsure.empty()) return sure;
  const TemporaryFolder folder;
  Database scratch(folder.path() / "renewed.db", Database::Access::scratch);
  scratch.begin_run(new_run());
  std::ranges::move(settle_claims(unsure, compiler, scratch, when_busy, log), std::back_inserter(sure));
  std::ranges::move(scratch.winners(), std::back_inserter(sure));
  return sure;
}

}  // namespace tilesmith
