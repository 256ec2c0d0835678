#include "tuner/compile/staleness.h"

#include <fmt/format.h>

#include "generators/halide/content_name.h"
#include "generators/source_hashes.h"
#include "runtime/problem/text.h"
#include "tuner/compile/catalogue.h"
#include "tuner/compile/compiler.h"

namespace tilesmith {
namespace {

std::string todays_id(const Problem& problem, const Target& target, const Trial& trial) {
  static const Installation installation;
  static const Catalogue catalogue(installation);
  static std::map<std::string, std::string> hashes;
  const KernelSpec kernel = catalogue.kernel_of(problem, target, trial);
  const auto [known, is_new] = hashes.try_emplace(kernel.symbol());
  if (is_new) known->second = code_hash_of(kernel, installation);
  return trial_id(problem, target, new_trial(kernel, known->second));
}

}  // namespace

std::string trial_id(const Problem& problem, const Target& target, const Trial& trial) {
  if (!trial.id.empty()) return trial.id;
  // What failed to compile has no code, and may compile in another build.
  const std::string code = trial.code_hash.empty() ? std::to_string(trial.generators_version) : trial.code_hash;
  return content_name(fmt::format("{}|{}|{}|{}|{}", to_text(problem), target.name(), to_text(trial.schedule),
                                  trial.is_generic, code));
}

bool is_of_this_build(const Trial& trial) { return trial.generators_version == generators_version; }

bool is_stale(const Problem& problem, const Target& target, const Trial& trial) {
  if (is_of_this_build(trial)) return false;
  const std::string id = trial_id(problem, target, trial);
  return id.size() < check_digits || !todays_id(problem, target, trial).starts_with(id);
}

}  // namespace tilesmith
