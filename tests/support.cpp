#include "tests/support.h"

namespace tilesmith {

Installation built() { return Installation(BINARY_DIR); }
Installation built_for_opencl() { return Installation(BINARY_DIR "/tests/cuda/opencl"); }

Trial trial_of(const Problem& problem, const Schedule& schedule, const Target& target) {
  const KernelSpec kernel = tuned_kernel(problem, schedule, target.isa, target.threads);
  return new_trial(kernel, code_hash_of(kernel, built()));
}

int samples(int usual) {
  const char* rounds = std::getenv("CONFORMANCE_ROUNDS");
  return usual * (rounds == nullptr ? 1 : std::stoi(rounds));
}

Schedule random_schedule(const Space& space, std::mt19937& random) {
  Schedule schedule{.word = std::string(space.algorithm().name)};
  do {
    for (const Knob& knob : space.knobs()) schedule.set(knob.name, knob.values[random() % knob.values.size()]);
  } while (!space.estimate(schedule));
  return schedule;
}

Outcome InFolder::shell(const std::string& script) const {
  const TemporaryFolder streams;
  // Tests run side by side, so a race on several threads might never find its CPUs free.
  write_file(streams.path() / "script",
             fmt::format("cd '{}'\nPATH='{}/bin':$PATH\nexport OMP_NUM_THREADS=1\n{}\n", path("").string(),
                         BINARY_DIR, script));
  const std::string command = fmt::format("cd '{}' && bash script >out 2>err", streams.path().string());
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
  return {WEXITSTATUS(status), read_file(streams.path() / "out"), read_file(streams.path() / "err")};
}

std::string InFolder::succeeds(const std::string& script) const {
  const Outcome outcome = shell("set -e\n" + script);
  EXPECT_EQ(outcome.status, 0) << script << '\n' << outcome.out << outcome.err;
  return outcome.out;
}

void InFolder::refuses(const std::string& script, const std::string& cause) const {
  const Outcome outcome = shell(script);
  EXPECT_EQ(outcome.status, 2) << script;
  EXPECT_THAT(outcome.err, HasSubstr(cause)) << script;
  EXPECT_EQ(outcome.out, "") << script;
}

std::string error_of(const std::function<void()>& body) try {
  body();
  return "no error";
} catch (const Error& error) {
  return error.what();
}

}  // namespace tilesmith
