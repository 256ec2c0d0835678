#pragma once

#include <stdexcept>
#include <string>

namespace tilesmith {

// Why a candidate did not pass. The tuner records it as a trial and goes on.
class KernelFailure : public std::runtime_error {
 public:
  // `status` is one of the schema's: compile_failed, crashed, timed_out, killed, out_of_memory or wrong.
  KernelFailure(std::string status, const std::string& message)
      : std::runtime_error(message), status_(std::move(status)) {}
  [[nodiscard]] const std::string& status() const { return status_; }

 private:
  std::string status_;
};

}  // namespace tilesmith
