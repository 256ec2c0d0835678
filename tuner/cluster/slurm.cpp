#include "tuner/cluster/slurm.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <sstream>

#include "runtime/problem/line.h"
#include "tuner/system/process.h"

namespace tilesmith {

namespace {

// A flag, such as REQUEUE_HOLD or SIGNALING, is shown in place of the state, and any of those may still run.
constexpr std::array<std::string_view, 10> final_states{"BOOT_FAIL", "CANCELLED", "COMPLETED",     "DEADLINE",
                                                        "FAILED",    "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED",
                                                        "REVOKED",   "TIMEOUT"};

}  // namespace

std::string JobArray::submit(const fs::path& script, const std::vector<size_t>& tasks, double seconds,
                             const std::vector<std::string>& options) const {
  std::vector<std::string> command{
      "sbatch",    "--parsable",         "--exclusive",
      "--nodes=1", "--output=/dev/null", fmt::format("--time={:.0f}", std::ceil(seconds / 60))};
  // An exclusive job gets every CPU, but only the default memory. Slurm refuses two ways of asking for it.
  const auto sets_memory = [](const std::string& option) {
    return option.starts_with("--mem") && !option.starts_with("--mem-bind");
  };
  if (std::ranges::none_of(options, sets_memory)) command.emplace_back("--mem=0");
  command.insert(command.end(), options.begin(), options.end());
  command.insert(command.end(),
                 {"--job-name=" + name_, fmt::format("--array={}", fmt::join(tasks, ",")), script});
  std::string answer = run_tool(command);
  answer.resize(answer.find_last_not_of('\n') + 1);
  std::istringstream last_line(answer.substr(answer.rfind('\n') + 1));  // After any warnings.
  std::string id;
  std::string cluster;
  std::getline(last_line, id, ';') >> cluster;
  write_file(cluster_file_, cluster);
  return id;
}

std::vector<std::string> JobArray::command(const std::string& program) const {
  std::vector<std::string> words{program, "--me", "--name=" + name_};
  if (const std::string cluster = read_file(cluster_file_); !cluster.empty())
    words.push_back("--clusters=" + cluster);
  return words;
}

std::string JobArray::state() const {
  // SQUEUE_STATES in the environment would otherwise choose what is listed.
  std::vector<std::string> squeue = command("squeue");
  squeue.insert(squeue.end(), {"--all", "--noheader", "--array", "--states=all", "--format=task %T %r"});
  std::istringstream lines(run_tool(squeue));
  std::map<std::string, int> counts;
  for (std::string line; std::getline(lines, line);) {
    std::string mark;
    std::string state;
    std::string reason;
    std::istringstream(line) >> mark >> state >> reason;
    if (mark == "task" && std::ranges::count(final_states, state) == 0)
      ++counts[lower_case(state) + (state == "PENDING" && reason != "None" ? " (" + reason + ")" : "")];
  }
  std::string text;
  for (const auto& [state, count] : counts)
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, state);
  return text;
}

void JobArray::cancel() const { run_tool(command("scancel")); }

}  // namespace tilesmith
