#include "runtime/api/arguments.h"

namespace tilesmith {

int checked_choice(std::string_view name, int value, std::string_view type, int first, int last) {
  if (value < first || value > last) reject("{} is {}, which is no {}", name, value, type);
  return value - first;
}

int32_t checked_size(std::string_view name, int64_t value, int64_t minimum) {
  if (value < minimum)
    throw Error(TS_INVALID_SIZE, fmt::format("{} is {}, but must be at least {}", name, value, minimum));
  if (value > max_size) unsupported("{} is {}, past the limit of {}", name, value, max_size);
  return static_cast<int32_t>(value);
}

void finish_sizes(Problem& problem) try {
  operation_of(problem.key).finish(problem);
} catch (const Error& error) {
  throw Error(error.status() == TS_INVALID_ARGUMENT ? TS_INVALID_SIZE : error.status(), error.what());
}

bool is_valid(Problem problem) try {
  operation_of(problem.key).finish(problem);
  return true;
} catch (const Error&) {
  return false;
}

void reject_null(const char* name) { throw Error(TS_INVALID_POINTER, fmt::format("{} is NULL", name)); }

void require_each(const void* const* matrices, const char* name, int count, Device device) {
  require(static_cast<const void*>(matrices), name);
  for (int item = 0; device == on_cpu && item < count; ++item) {
    if (matrices[item] == nullptr) reject_null(fmt::format("{}[{}]", name, item).c_str());
  }
}

}  // namespace tilesmith
