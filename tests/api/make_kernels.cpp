// make_kernels WORKLOAD SCHEDULES OBJECT: gives each problem its algorithm's first schedule, with no race that
// it could lose. Writes them as a schedule file, and with the generic kernels as an object.
#include <iostream>

#include "runtime/cpu.h"
#include "tuner/database/schedule_file.h"
#include "tuner/library/library.h"
#include "tuner/search/space.h"

int main(int argc, char** argv) {
  using namespace tilesmith;
  if (argc != 4) return 2;
  const Target target{host_cpu(), host_isa(), 2};
  std::vector<Winner> winners;
  for (const auto& [problem, count, algorithm] : read_workload({argv[1]})) {
    const Space space = spaces_for(problem, {.isa = target.isa, .threads = target.threads}, {algorithm}).at(0);
    const KernelSpec kernel = tuned_kernel(problem, space.seeds().at(0).schedule, target.isa, target.threads);
    winners.push_back({problem, target, new_trial(kernel, code_hash_of(kernel, Installation()))});
  }
  write_file(argv[2], to_schedule_file(winners));
  const Compiler compiler{Installation()};
  write_kernels(select_kernels({}, winners, Catalogue(compiler.installation()), std::cerr), compiler, argv[3]);
  return 0;
}
