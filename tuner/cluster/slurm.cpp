#include "tuner/cluster/slurm.h"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <sstream>

#include "runtime/problem/line.h"
#include "tuner/system/process.h"

namespace tilesmith {

std::string JobArray::submit(const fs::path& script, const std::vector<size_t>& tasks, double seconds,
                             const std::vector<std::string>& options) const {
  std::vector<std::string> command{
      "sbatch",    "--parsable",         "--exclusive",
      "--nodes=1", "--output=/dev/null", fmt::format("--time={:.0f}", std::ceil(seconds / 60))};
  command.insert(command.end(), options.begin(), options.end());
  command.insert(command.end(),
                 {"--job-name=" + name_, fmt::format("--array={}", fmt::join(tasks, ",")), script});
  std::string answer = run_tool(command);
  answer.resize(answer.find_last_not_of('\n') + 1);
  return answer.substr(answer.rfind('\n') + 1);  // After any warnings.
}

std::string JobArray::state() const {
  // SQUEUE_STATES in the environment would otherwise choose what is listed.
  std::istringstream lines(
      run_tool({"squeue", "--me", "--all", "--noheader", "--array", "--name=" + name_,
                "--states=PENDING,CONFIGURING,RUNNING,SUSPENDED,COMPLETING", "--format=task %T %r"}));
  std::map<std::string, int> counts;
  for (std::string line; std::getline(lines, line);) {
    std::string mark;
    std::string state;
    std::string reason;
    std::istringstream(line) >> mark >> state >> reason;
    if (mark == "task")
      ++counts[lower_case(state) + (state == "PENDING" && reason != "None" ? " (" + reason + ")" : "")];
  }
  std::string text;
  for (const auto& [state, count] : counts)
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, state);
  return text;
}

void JobArray::cancel() const { run_tool({"scancel", "--me", "--name=" + name_}); }

}  // namespace tilesmith
