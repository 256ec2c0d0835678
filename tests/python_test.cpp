// Runs the tests in python/.
#include "tests/support.h"

namespace tilesmith {
namespace {

class Python : public InFolder {
 protected:
  void passes(const std::string& module) const {
    succeeds(
        fmt::format("LIBRARY='{0}/tests/generic' PYTHONPATH='{0}/python:{1}/tests/python' "
                    "'{2}' -B -m unittest {3}",
                    BINARY_DIR, SOURCE_DIR, PYTHON_PROGRAM, module));
  }
};

TEST_F(Python, TheModuleAgreesWithNumPyAndRefusesArraysThatDoNotFit) { passes("module_test"); }

TEST_F(Python, TheProviderMapsGraphsAsOnnxRuntimeComputesThem) { passes("provider_test.Mapping"); }

TEST_F(Python, TheProviderRunsAnyShapeOnTheSessionsThreads) { passes("provider_test.Running"); }

TEST_F(Python, TheProviderPassesOnnxsNodeTests) { passes("provider_backend_test"); }

}  // namespace
}  // namespace tilesmith
