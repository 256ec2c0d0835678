#pragma once

#include "generators/algorithm.h"

namespace tilesmith {

// What one of the schedule's knobs means, for `explain`. Empty if the glossary lacks it.
std::string describe_knob(const Key& key, const Schedule& schedule, const Line::Pair& knob);

}  // namespace tilesmith
