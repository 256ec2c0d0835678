// What the drop-ins share: they stand in for another library's routines, which have no context and no status.
#pragma once

#include <optional>
#include <tuple>
#include <utility>

#include "runtime/dropin/tally.h"
#include "runtime/include/tilesmith.h"

namespace tilesmith::dropin {

// Null unless `tilesmith record` runs the program.
extern Tally* const tally;

// The calling thread's, with as many threads as the program's settings now allow. Null if it cannot be created.
ts_context* thread_context();

// A function of one of the program's other libraries, or null.
void* definition_elsewhere(const char* name);

// A routine that a drop-in defines.
class Routine {
 public:
  constexpr explicit Routine(const char* name) : name_(name) {}
  [[nodiscard]] const char* name() const { return name_; }

  // Serves one call, which has passed the routine's own checks. `compute` takes a context and gives a status.
  // `key` gives the problem, or nothing for a call that needs no kernel.
  //
  // The program's own routine takes the call while it is recorded, and wherever Tilesmith cannot.
  void serve(const auto& compute, const auto& key, const auto& arguments) {
    if (tally != nullptr && !is_forwarding) {
      if (const std::optional<Key> problem = key()) tally->count(*problem);
    }
    if (tally == nullptr || original() == nullptr) {
      ts_context* context = thread_context();
      if (context != nullptr && compute(context) == TS_OK) return;
      if (original() == nullptr) give_up(context);
    }
    const bool was_forwarding = std::exchange(is_forwarding, true);
    forward(arguments);
    is_forwarding = was_forwarding;
  }

  // To the program's own routine. False if it has none.
  template <typename... Arguments>
  bool forward(const std::tuple<Arguments...>& arguments) {
    if (original() != nullptr) std::apply(reinterpret_cast<void (*)(Arguments...)>(original()), arguments);
    return original() != nullptr;
  }

 private:
  // One routine may call another, which is no second call of the program's.
  static inline thread_local bool is_forwarding = false;

  void* original();
  [[noreturn]] void give_up(const ts_context* context) const;

  const char* name_;
  std::atomic<bool> has_searched_ = false;
  std::atomic<void*> original_ = nullptr;
};

}  // namespace tilesmith::dropin
