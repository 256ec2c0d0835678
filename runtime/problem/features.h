// The numbers from which a selector judges a problem.
#pragma once

#include <algorithm>
#include <string_view>

#include "runtime/problem/key.h"

namespace tilesmith {

struct Feature {
  std::string_view name;
  double (*of)(const Key&);  // Never negative.
};

template <int field>
double value_of(const Key& key) {
  return key[field];
}

template <int field, int value>
double has_value(const Key& key) {
  return key[field] == value ? 1 : 0;
}

// What rounding a size up to a multiple does to it.
template <int field, int multiple>
double padding_of(const Key& key) {
  return 1 + static_cast<double>((multiple - key[field] % multiple) % multiple) / key[field];
}

// Rows that are a large power of two apart compete for the same sets of a cache.
template <int field>
double alignment_of(const Key& key) {
  return std::clamp(key[field] & -key[field], 32, 1024);
}

}  // namespace tilesmith
