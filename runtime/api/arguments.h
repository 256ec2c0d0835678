// The checks of a call's arguments. Each kind has its own status, and its message names the argument.
#pragma once

#include "runtime/error.h"
#include "runtime/problem/problem.h"

namespace tilesmith {

// Its distance from `first`.
int checked_choice(std::string_view name, int value, std::string_view type, int first, int last);

int32_t checked_size(std::string_view name, int64_t value, int64_t minimum);

// Finishes a problem that a BLAS-shaped call made, in which only sizes can disagree.
void finish_sizes(Problem& problem);

// Whether finishing it would succeed.
bool is_valid(Problem problem);

[[noreturn]] void reject_null(const char* name);
inline void require(const void* pointer, const char* name) {
  if (pointer == nullptr) [[unlikely]]
    reject_null(name);
}

// An array of addresses. The GPU's cannot be read here.
void require_each(const void* const* matrices, const char* name, int count, Device device);

}  // namespace tilesmith
