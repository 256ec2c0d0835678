// A context of a built library that is loaded at run time.
#pragma once

#include "runtime/include/tilesmith.hpp"
#include "tuner/system/shared_library.h"

namespace tilesmith {

// Copies share the context.
class LoadedContext {
 public:
  // Without a file, the library is the one that this program exports. 0 threads means the default.
  explicit LoadedContext(std::string file, int threads = 0) : file_(std::move(file)) {
    ts_context* created = nullptr;
    if (const ts_status status = function<decltype(ts_context_create)>("ts_context_create")(&created);
        status != TS_OK)
      throw ts::Error(status, "cannot create a context; check TILESMITH_MAX_ISA and TILESMITH_LOG");
    context_ = {created, function<decltype(ts_context_destroy)>("ts_context_destroy")};
    set_threads(threads);
  }

  template <typename Function>
  [[nodiscard]] Function* function(const std::string& name) const {
    return load_function<Function>(file_, name.c_str());
  }

  [[nodiscard]] ts_context* context() const { return context_.get(); }

  // Throws the context's error.
  void check(ts_status status) const {
    if (status != TS_OK) fail(status);
  }

  void set_threads(int threads) const {
    check(function<decltype(ts_context_set_threads)>("ts_context_set_threads")(context(), threads));
  }

 private:
  [[noreturn, gnu::noinline]] void fail(ts_status status) const {
    throw ts::Error(status, function<decltype(ts_context_error)>("ts_context_error")(context()));
  }

  std::string file_;
  std::shared_ptr<ts_context> context_;
};

}  // namespace tilesmith
