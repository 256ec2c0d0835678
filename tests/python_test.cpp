// Runs the tests in python/.
#include "tests/support.h"
#include "tuner/workload/workload.h"

namespace tilesmith {
namespace {

class Python : public InFolder {
 protected:
  void passes(const std::string& module) const {
    succeeds(fmt::format(
        "LIBRARY='{0}/tests/generic' PYTHONPATH='{0}/python:{1}/examples/classifier:{1}/tests/python' "
        "'{2}' -B -m unittest {3}",
        BINARY_DIR, SOURCE_DIR, PYTHON_PROGRAM, module));
  }
};

TEST_F(Python, TheModuleAgreesWithNumPyAndRefusesArraysThatDoNotFit) { passes("module_test"); }

TEST_F(Python, TheClassifierIsRightAndItsWorkloadListsItsPlans) {
  setenv("TILESMITH_LOG", ("profile=" + path("calls.txt").string()).c_str(), 1);
  passes("classifier_test");
  unsetenv("TILESMITH_LOG");
  const auto counts = [](const std::string& file, int64_t passes) {
    std::map<std::string, int64_t> all;
    for (const WorkloadEntry& entry : read_workload({file})) all[to_text(entry.problem)] = passes * entry.count;
    return all;
  };
  EXPECT_EQ(counts(path("calls.txt"), 1), counts(SOURCE_DIR "/examples/classifier/workload.txt", 2));
}

}  // namespace
}  // namespace tilesmith
