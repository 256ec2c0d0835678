// A context's logging layers.
#pragma once

#include "runtime/log/profile.h"

namespace tilesmith {

// One call of the C API that has passed its checks.
struct LoggedCall {
  Problem problem;
  const char* kernel;  // Its description.
  int threads;
  int repeats = 1;         // How many times it solves the problem.
  bool is_tunable = true;  // If not, it is only traced.
};

class Log {
 public:
  // Takes `trace,bench=FILE,profile=FILE`, or any part of it. Throws if it is malformed.
  explicit Log(std::string_view layers);

  void record(const char* function, const LoggedCall& call) const;
  // A call that ran no kernel, or that failed.
  void remark(const char* function, std::string_view text) const;

 private:
  std::unique_ptr<Sink> trace_, bench_;
  Profile* profile_ = nullptr;
};

}  // namespace tilesmith
