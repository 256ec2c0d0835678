// A library that `tilesmith build` wrote, called as an application calls it.
#pragma once

#include <functional>
#include <memory>

#include "runtime/include/tilesmith.h"
#include "tuner/system/shared_library.h"
#include "tuner/verify/placement.h"

namespace tilesmith {

// With a context of its own, which copies share.
class BuiltLibrary {
 public:
  // Without a file, it is the one that this program exports.
  explicit BuiltLibrary(std::string file);

  template <typename Function>
  [[nodiscard]] Function* function(const std::string& name) const {
    return load_function<Function>(file_, name.c_str());
  }
  [[nodiscard]] ts_context* context() const { return context_.get(); }
  // Throws the context's error.
  void check(ts_status status) const {
    if (status != TS_OK) fail(status);
  }
  void set_threads(int threads) const;

  struct Plan {
    std::function<void()> run;
    std::string kernel;
  };
  // With the weights and the bias of `operands`.
  [[nodiscard]] Plan plan(const Problem& problem, const TestCase& operands, const ts_args& args) const;

 private:
  [[noreturn]] void fail(ts_status status) const;

  std::string file_;
  std::shared_ptr<ts_context> context_;
};

// A plan for `problem`, with operands for `one`, which is the problem itself or a size of its range.
struct PlannedCase {
  PlannedCase(const BuiltLibrary& library, const Problem& whole, const Problem& one, Draw draw);

  // On the same operands.
  [[nodiscard]] BuiltLibrary::Plan plan_in(const BuiltLibrary& library) const;
  // Runs the plan. Throws WrongResult.
  [[nodiscard]] double checked_error() const;

  Problem problem;
  Key key;
  TestCase operands;
  PlacedCase placed;
  BuiltLibrary::Plan plan;
};

}  // namespace tilesmith
