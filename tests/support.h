#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/problem/text.h"
#include "tuner/system/installation.h"

namespace tilesmith {

using testing::HasSubstr;

Installation built();
std::string read_file(const fs::path& file);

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

 private:
  TemporaryFolder folder_;
};

// The message of the Error that `body` throws.
std::string error_of(const std::function<void()>& body);

// A valid problem of the operation, with small and awkward sizes.
Problem random_problem(const Operation& operation, std::mt19937& random);

// The tiers that this CPU runs.
std::vector<Isa> runnable_isas();

}  // namespace tilesmith
