#include "tuner/library/selection.h"

#include <algorithm>
#include <map>
#include <set>

#include "runtime/cpu.h"
#include "runtime/dispatch.h"
#include "runtime/error.h"
#include "runtime/problem/text.h"
#include "tuner/library/tuned_table.h"
#include "tuner/workload/likeness.h"

namespace tilesmith {
namespace {

std::string chosen_processor(const Selection& selection, const std::vector<Winner>& winners, bool is_gpu) {
  const std::optional<std::string>& named = is_gpu ? selection.gpu : selection.cpu;
  const char* option = is_gpu ? "--gpu" : "--cpu";
  std::set<std::string> known;
  for (const Winner& winner : winners) {
    if (is_on_gpu(winner.problem.key) == is_gpu) known.insert(winner.target.processor);
  }
  if (named && !known.contains(*named))
    reject("{}: {:?} has no winners here. These have: {:?}", option, *named, fmt::join(known, ", "));
  if (named) return *named;
  if (!is_gpu && selection.architecture == Architecture::x86_64) return host_cpu();
  if (known.size() > 1)
    reject("there are winners for {:?}; choose one with {}", fmt::join(known, ", "), option);
  return known.empty() ? "" : *known.begin();
}

// Kernels of ordinary sums only pad their weights, and every call needs one.
bool grows_too_much(const Key& key, const Schedule& schedule, double most_growth) {
  return find_algorithm(key, schedule.word)->accuracy != Accuracy::strict &&
         !fits_growth(key, schedule, most_growth);
}

std::vector<Winner> usable_winners(const Selection& selection, const std::vector<Winner>& winners,
                                   std::ostream& log) {
  std::vector<Winner> usable;
  for (const Winner& winner : winners) {
    if (is_stale(winner)) {
      log << fmt::format(
          "Left out '{}': its schedule or its code has changed since it won, and only its own "
          "machine can verify it again.\n",
          to_text(winner.problem));
    } else if (grows_too_much(winner.problem.key, winner.trial.schedule, selection.most_weight_growth)) {
      log << fmt::format(
          "Left out '{}': its packed weights pass --max-weight-growth. Tune it with that option.\n",
          to_text(winner.problem));
    } else {
      usable.push_back(winner);
    }
  }
  return usable;
}

// A generic kernel's growth is judged on sizes that need no padding.
Key round_sizes(const Pattern& pattern) {
  Key round{};
  for (size_t field = 0; field < round.size(); ++field)
    round[field] = std::clamp(3840, pattern.low[field], pattern.high[field]);
  round[device_field] = pattern.low[device_field];
  return round;
}

std::set<std::string> fallbacks_of(const std::vector<Problem>& problems, const Catalogue& generic) {
  std::set<std::string> needed;
  for (const Problem& problem : problems) {
    const Problem unread = on_zeros({problem.key, problem.accuracy}).value_or(problem);
    for (const Isa tier : all_isas) {
      if ((tier == Isa::cuda) != is_on_gpu(problem.key)) continue;
      for (const Isa isa : {tier, tier | Isa::extensions})
        needed.insert({generic.kernel_for(problem, isa).symbol(), generic.kernel_for(unread, isa).symbol()});
    }
  }
  return needed;
}

void report_unserved(const std::vector<Problem>& problems, std::ostream& log) {
  if (problems.size() > 10) {
    log << fmt::format("{} problems have no winner, and will use generic kernels.\n", problems.size());
    return;
  }
  for (const Problem& problem : problems)
    log << fmt::format("'{}' has no winner, and will use a generic kernel.\n", to_text(problem));
}

}  // namespace

std::vector<Winner> selected_winners(const Selection& selection, std::vector<Winner> winners,
                                     std::ostream& log) {
  const ProblemSet wanted(selection.workload);
  std::erase_if(winners, [&](const Winner& winner) {
    return architecture_of(winner.target.isa) != selection.architecture || wanted.count(winner.problem) == 0;
  });
  const std::string cpu = chosen_processor(selection, winners, false);
  const std::string gpu = chosen_processor(selection, winners, true);
  std::map<std::string, int> foreign;
  std::erase_if(winners, [&](const Winner& winner) {
    if (is_on_gpu(winner.problem.key)) return winner.target.processor != gpu;
    return winner.target.processor != cpu && ++foreign[winner.target.processor] > 0;
  });
  for (const auto& [other, count] : foreign) {
    log << fmt::format("Left out {} winner(s) of another CPU. To build for it, pass --cpu {:?}.\n", count,
                       other);
  }
  return winners;
}

LibraryKernels select_kernels(const Selection& selection, const std::vector<Winner>& winners,
                              const Catalogue& catalogue, std::ostream& log) {
  const Catalogue allowed = catalogue.filtered([&](const KernelSpec& kernel) {
    return !grows_too_much(round_sizes(kernel.serves.pattern), kernel.schedule, selection.most_weight_growth);
  });
  const TunedTable table(usable_winners(selection, winners, log));
  std::vector<LibraryEntry> tuned;
  std::vector<Problem> problems;
  for (const Winner& winner : table.winners()) {
    tuned.push_back({winner, allowed.kernel_of(winner.problem, winner.target, winner.trial)});
    problems.push_back(winner.problem);
  }

  std::vector<Problem> unserved;
  for (const WorkloadEntry& entry : selection.workload) {
    if (is_on_gpu(entry.problem.key) && selection.architecture != Architecture::x86_64)
      unsupported("'{}': only x86-64 libraries have CUDA kernels", to_text(entry.problem));
    problems.push_back(entry.problem);
    if (table.can_serve(entry.problem)) continue;
    if (selection.generic == GenericChoice::none)
      reject("'{}' has no winner, so --generic none would leave it without a kernel", to_text(entry.problem));
    unserved.push_back(entry.problem);
  }
  report_unserved(unserved, log);

  std::set<std::string> included;
  if (selection.generic == GenericChoice::workload) included = fallbacks_of(problems, allowed);
  if (selection.generic == GenericChoice::all) {
    for (const KernelSpec& kernel : allowed.kernels()) included.insert(kernel.symbol());
  }
  if (tuned.empty() && included.empty())
    reject("the library would have no kernels: there are no winners, and --generic is not all");
  const auto is_included = [&](const KernelSpec& kernel) {
    return architecture_of(kernel.serves.isa) == selection.architecture && included.contains(kernel.symbol());
  };
  return {tuned, table.exact_rows(), allowed.filtered(is_included), selection.architecture,
          selection.generic == GenericChoice::all};
}

}  // namespace tilesmith
