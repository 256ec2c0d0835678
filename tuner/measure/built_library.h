// A library that `tilesmith build` wrote, called as an application calls it.
#pragma once

#include <functional>
#include <memory>

#include "runtime/execute.h"
#include "tuner/system/loaded_context.h"
#include "tuner/verify/placement.h"

namespace tilesmith {

class BuiltLibrary : public LoadedContext {
 public:
  using LoadedContext::LoadedContext;

  void set_thread_pool(ThreadPool pool) const;

  struct Plan {
    std::function<void()> run;
    std::string kernel;
  };
  // With the weights and the bias of `operands`.
  [[nodiscard]] Plan plan(const Problem& problem, const TestCase& operands, const ts_args& args) const;
  // The same for `whole` on the operands of `one`, which is that problem itself or a size of its range.
  [[nodiscard]] Plan plan(const Problem& whole, const Problem& one, const TestCase& operands,
                          const PlacedCase& placed) const;

  // Checks that plan on each of these inputs, or on all. Returns its largest error, or throws WrongResult.
  // NOLINTBEGIN(modernize-use-nodiscard)
  double verify(const Problem& whole, const Problem& one, const std::vector<TestInput>& input_kinds) const;
  double verify(const Problem& whole, const Problem& one) const {
    return verify(whole, one, test_inputs_for(one.key));
  }
  // NOLINTEND(modernize-use-nodiscard)
};

}  // namespace tilesmith
