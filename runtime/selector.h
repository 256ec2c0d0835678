// Evaluates a Selector. tuner/selector/ fits them.
#pragma once

#include "runtime/kernel.h"
#include "runtime/problem/problem.h"

namespace tilesmith {

// Roughly the feature's logarithm.
float selector_input(const Feature& feature, const Key& key);

Selector::Units hidden_units(const Selector& selector, const Key& key);

float score_of(const Selector::Output& kernel, const Selector::Units& units);

}  // namespace tilesmith
