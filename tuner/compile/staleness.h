// Whether the code that a trial verified and timed is what this build would compile.
#pragma once

#include "tuner/measure/trial.h"
#include "tuner/system/target.h"

namespace tilesmith {

// A schedule file keeps this many digits of an id.
inline constexpr size_t check_digits = 12;

// A hash of the trial's problem, target, schedule and code.
std::string trial_id(const Problem& problem, const Target& target, const Trial& trial);

// If so, it is not stale, which takes no time to see.
bool is_of_this_build(const Trial& trial);

// For another build's trial, this runs its generator, once in each process.
bool is_stale(const Problem& problem, const Target& target, const Trial& trial);

}  // namespace tilesmith
