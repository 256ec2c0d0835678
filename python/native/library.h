// A built library that is loaded at run time, and the contexts of its calls.
#pragma once

#include <unistd.h>

#include "python/native/layout.h"
#include "tuner/system/loaded_context.h"

namespace tilesmith::python {

// Its callers hold the GIL.
class Library {
  std::string file_;

  template <typename Function>
  Function* load(const char* name) const try {
    return load_function<Function>(file_, name);
  } catch (const std::runtime_error& error) {
    throw ts::Error(TS_UNSUPPORTED, error.what());
  }

 public:
  Library(std::string file, int threads) : file_(std::move(file)), threads_(threads) {
    idle_.emplace_back(file_, threads_);
  }

  // Gives `function` a context that no other thread has, and calls it without the GIL.
  void call(const auto& function) {
    LoadedContext context = idle_.empty() ? LoadedContext(file_, threads_) : std::move(idle_.back());
    if (!idle_.empty()) idle_.pop_back();
    PyThreadState* thread = PyEval_SaveThread();
    const ts_status status = function(context.context());
    try {
      PyEval_RestoreThread(thread);
    } catch (...) {
      // Python is exiting, and would end this daemon thread by unwinding it without the GIL.
      while (true) pause();
    }
    idle_.emplace_back(std::move(context)).check(status);
  }

  ts_operands describe(const std::string& problem, int64_t size) {
    if (problem.find('\0') != std::string::npos)
      raise<py::value_error>("the problem {!r} holds a NUL", problem);
    ts_operands operands{};
    call([&](ts_context* context) { return describe_(context, problem.c_str(), size, &operands); });
    return operands;
  }

  decltype(ts_plan_create)* const create_plan = load<decltype(ts_plan_create)>("ts_plan_create");
  decltype(ts_plan_run)* const run_plan = load<decltype(ts_plan_run)>("ts_plan_run");
  decltype(ts_plan_kernel)* const kernel_of = load<decltype(ts_plan_kernel)>("ts_plan_kernel");
  decltype(ts_plan_destroy)* const destroy_plan = load<decltype(ts_plan_destroy)>("ts_plan_destroy");

 private:
  decltype(ts_describe)* describe_ = load<decltype(ts_describe)>("ts_describe");
  int threads_;
  std::vector<LoadedContext> idle_;
};

}  // namespace tilesmith::python
