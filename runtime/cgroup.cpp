#include "runtime/cgroup.h"

#include <filesystem>
#include <fstream>

namespace tilesmith {

namespace {

// The least that `limit_in` finds in the folder of this process's group or of a parent. Version 2 has one tree,
// whose `controller` has no name.
int64_t tightest(const std::string& controller, int64_t (*limit_in)(const std::filesystem::path&)) {
  const std::string mark = ':' + controller + ":/";
  std::ifstream memberships("/proc/self/cgroup");
  std::string line;
  while (std::getline(memberships, line) && line.find(mark) != line.find(':')) {
  }
  int64_t limit = INT64_MAX;
  for (std::filesystem::path group = line.empty() ? "" : line.substr(line.find(mark) + mark.size());;
       group = group.parent_path()) {
    limit = std::min(limit, limit_in(std::filesystem::path("/sys/fs/cgroup") / controller / group));
    if (!group.has_relative_path()) return limit;
  }
}

int64_t number_in(const std::filesystem::path& file) {
  int64_t number = 0;
  return std::ifstream(file) >> number ? number : INT64_MAX;
}

}  // namespace

int64_t cgroup_cpus() {
  return tightest("", [](const std::filesystem::path& group) {
    int64_t quota = 0;
    int64_t period = 0;
    return std::ifstream(group / "cpu.max") >> quota >> period ? (quota + period - 1) / period : INT64_MAX;
  });
}

int64_t cgroup_memory_bytes() {
  return std::min(
      tightest("", [](const std::filesystem::path& group) { return number_in(group / "memory.max"); }),
      tightest("memory",
               [](const std::filesystem::path& group) { return number_in(group / "memory.limit_in_bytes"); }));
}

}  // namespace tilesmith
