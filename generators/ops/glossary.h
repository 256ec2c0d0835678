#pragma once

#include "generators/ops/algorithm.h"

namespace tilesmith {

// What one of the schedule's knobs means, for `explain`. Empty if the glossary lacks it.
std::string describe_knob(const Algorithm& algorithm, const Line::Pair& knob);

}  // namespace tilesmith
