#include "tuner/library/size_limit.h"

#include <ranges>
#include <sstream>

#include "runtime/dispatch.h"
#include "tuner/workload/budget.h"
#include "tuner/workload/likeness.h"

namespace tilesmith {
namespace {

// The most valuable come first. A range's pieces are of no use to its plan without the whole.
void sort_by_value(std::vector<Winner>& winners, const Workload& workload) {
  const ProblemSet wanted(workload);
  std::vector<double> saved;
  saved.reserve(winners.size());
  for (const auto& [problem, target, trial, measurement, run] : winners) {
    const double seconds = measurement.seconds > 0 ? measurement.seconds * (1 / measurement.ratio - 1)
                                                   : guessed_seconds(problem.key) / 10;
    saved.push_back(std::max(seconds, 1e-12) * static_cast<double>(wanted.count(problem)));
  }
  std::vector<double> values = saved;
  for (size_t i = 0; i < winners.size(); ++i) {
    const Winner& whole = winners[i];
    const Eligibility serves{pattern_of(whole.problem), whole.problem.accuracy, whole.target.isa};
    for (size_t j = 0; has_range(whole.problem) && j < winners.size(); ++j) {
      if (j != i && can_serve(serves, winners[j].problem, serves.isa) && winners[j].target == whole.target)
        values[i] += saved[j];
    }
  }
  std::vector<Winner> sorted;
  for (const size_t i : by_falling(values)) sorted.push_back(std::move(winners[i]));
  winners = std::move(sorted);
}

}  // namespace

std::vector<Winner> winners_within(int64_t most_bytes, const Selection& selection, std::vector<Winner> winners,
                                   const Compiler& compiler, std::ostream& log) {
  sort_by_value(winners, selection.workload);
  const auto first = [&](size_t count) {
    return std::vector(winners.begin(), winners.begin() + static_cast<int64_t>(count));
  };
  const Catalogue catalogue(compiler.installation());
  int64_t least_bytes = INT64_MAX;
  // Nothing where --generic leaves a problem without a kernel.
  const auto bytes_with = [&](size_t count) -> std::optional<int64_t> {
    std::ostringstream unused;
    std::optional<LibraryKernels> kernels;
    try {
      kernels = select_kernels(selection, first(count), catalogue, unused);
    } catch (const Error&) {
      if (count == winners.size()) throw;
      return std::nullopt;
    }
    const TemporaryFolder folder;
    write_library(*kernels, compiler, folder.path());
    const auto bytes = static_cast<int64_t>(fs::file_size(shared_library_in(folder.path())));
    least_bytes = std::min(least_bytes, bytes);
    return bytes;
  };
  if (bytes_with(winners.size()) <= most_bytes) return winners;

  const auto counts = std::views::iota(size_t{0}, winners.size());
  const size_t too_many =
      std::ranges::partition_point(counts, [&](size_t count) { return bytes_with(count) <= most_bytes; }) -
      counts.begin();
  if (least_bytes > most_bytes)
    reject("--max-library-size: the library takes at least {:.2f} MiB{}",
           std::ceil(100 * static_cast<double>(least_bytes) / (1 << 20)) / 100,
           selection.generic == GenericChoice::all ? "; with --generic workload it takes less" : "");
  log << fmt::format("Left out the {} winner(s) that save the least time, for --max-library-size.\n",
                     winners.size() - too_many + 1);
  return first(too_many - 1);
}

}  // namespace tilesmith
