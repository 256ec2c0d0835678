#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/problem/range.h"
#include "runtime/problem/text.h"
#include "tests/random_problem.h"
#include "tuner/compile/compiler.h"
#include "tuner/search/space.h"
#include "tuner/system/installation.h"
#include "tuner/system/target.h"

namespace tilesmith {

using testing::HasSubstr;

Installation built();
// Its GPU kernels run on the stand-in driver.
Installation built_for_opencl();

// CONFORMANCE_ROUNDS=10 samples ten times as many.
int samples(int usual);
Schedule random_schedule(const Space& space, std::mt19937& random);

// A trial of the schedule as this build compiles it.
Trial trial_of(const Problem& problem, const Schedule& schedule, const Target& target);

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

// A test with a folder of its own.
class InFolder : public testing::Test {
 protected:
  [[nodiscard]] fs::path path(const fs::path& name) const { return folder_.path() / name; }
  // Runs a shell script in the folder, with the built programs on its PATH.
  [[nodiscard]] Outcome shell(const std::string& script) const;
  // Expects every command to succeed, and gives the output.
  std::string succeeds(const std::string& script) const;  // NOLINT(modernize-use-nodiscard)
  // Expects the script to end as bad input does.
  void refuses(const std::string& script, const std::string& cause) const;

 private:
  TemporaryFolder folder_;
};

// The message of the Error that `body` throws.
std::string error_of(const std::function<void()>& body);

}  // namespace tilesmith
