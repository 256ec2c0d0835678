#include "tuner/measure/measurer.h"

#include "runtime/cpu.h"
#include "runtime/problem/text.h"
#include "tuner/measure/failure.h"
#include "tuner/measure/protocol.h"
#include "tuner/measure/sizes.h"
#include "tuner/verify/test_case.h"

namespace tilesmith {

using nlohmann::json;

int64_t measuring_bytes(const Problem& problem) {
  int64_t bytes = int64_t{256} << 20;
  for (const Problem& one : timed_sizes(problem)) {
    // The verified cases and a timed one, and the packed weights of all the finalists.
    const auto sizes = operand_bytes(one.key);
    const int64_t cases = std::ssize(test_inputs_for(one.key)) + 1;
    bytes += (cases + 1) * input_bytes(one.key) +
             (one.key[residual_field] == no_residual ? 2 : 3) * cases * sizes[Operand::out] +
             48 * sizes[Operand::weights];
  }
  return bytes;
}

Measurer::Measurer(const fs::path& worker, const Problem& problem, int threads, int64_t memory_limit,
                   Cache cache)
    : command_{worker,
               "--problem",
               to_text(problem),
               "--threads",
               std::to_string(threads),
               "--cache",
               std::string(to_text(cache))},
      memory_limit_(memory_limit),
      sizes_(static_cast<double>(timed_sizes(problem).size())),
      // On a GPU, the first call loads cuBLAS and compiles PTX.
      overhead_seconds_((is_on_gpu(problem.key) ? 60 : 2) +
                        static_cast<double>(measuring_bytes(problem)) / 2e8),
      expected_seconds_(flops_of(problem.key) / 1e9) {}

double Measurer::time_limit(double calls) const {
  return overhead_seconds_ + 20 * calls * sizes_ * race_seconds(expected_seconds_);
}

double Measurer::verify(const Loadable& kernel) {
  if (!has_references_) ask({{"prepare", true}}, 80 + 20 * overhead_seconds_);
  has_references_ = true;
  return ask({{"verify", kernel}}, time_limit(4))["error"];
}

void Measurer::sweep(const Loadable& kernel) { ask({{"sweep", kernel}}, 80 + 20 * time_limit(4)); }

std::vector<Samples> Measurer::race_roofline(const Loadable& kernel, Isa isa, int rounds) {
  return ask_for_samples({{"roofline", kernel}, {"isa", to_text(isa)}, {"rounds", rounds}},
                         10 + time_limit(3 * rounds));
}

std::vector<Samples> Measurer::race(const std::vector<Loadable>& kernels, int rounds) {
  return ask_for_samples({{"race", kernels}, {"rounds", rounds}},
                         time_limit(static_cast<double>(kernels.size()) * rounds));
}

std::vector<Samples> Measurer::ask_for_samples(const json& request, double seconds) {
  const json reply = ask(request, seconds + sizes_ * most_wasted_seconds);
  ++races_;
  busy_races_ += reply["busy"] ? 1 : 0;
  if (!reply.contains("samples")) throw MachineBusy();
  return reply["samples"];
}

json Measurer::ask(const json& request, double seconds) {
  Process& worker = worker_ ? *worker_ : worker_.emplace(command_, memory_limit_);
  worker.write_line(request.dump());
  const Deadline deadline = deadline_in(seconds);
  std::string chatter;
  while (const auto line = worker.read_line(deadline)) {
    json reply = json::parse(*line, nullptr, false);
    if (reply.contains("failure")) throw KernelFailure(reply["failure"], reply["message"]);
    if (reply.is_object()) return reply;
    chatter += *line + "; ";
  }
  const Exit exit = worker.finish();
  worker_.reset();
  has_references_ = false;
  throw KernelFailure(exit.outside_cause != nullptr ? exit.outside_cause : "crashed",
                      chatter + exit.description);
}

}  // namespace tilesmith
