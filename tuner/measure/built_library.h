// A library that `tilesmith build` wrote, called as an application calls it.
#pragma once

#include <functional>
#include <memory>

#include "runtime/execute.h"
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

  // Checks that plan on each draw, or on all. Returns its largest error, or throws WrongResult.
  // NOLINTBEGIN(modernize-use-nodiscard)
  double verify(const Problem& whole, const Problem& one, const std::vector<Draw>& draws) const;
  double verify(const Problem& whole, const Problem& one) const {
    return verify(whole, one, draws_for(one.key));
  }
  // NOLINTEND(modernize-use-nodiscard)

 private:
  [[noreturn]] void fail(ts_status status) const;

  std::string file_;
  std::shared_ptr<ts_context> context_;
};

}  // namespace tilesmith
