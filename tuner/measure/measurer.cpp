#include "tuner/measure/measurer.h"

#include "runtime/problem/text.h"
#include "tuner/measure/failure.h"
#include "tuner/measure/protocol.h"
#include "tuner/verify/test_case.h"

namespace tilesmith {

using nlohmann::json;

int64_t measuring_bytes(const Key& key) {
  // The verified cases and a timed one, and the packed weights of all the finalists.
  const Operands sizes = operands_of(key);
  const int64_t cases = std::ssize(draws_for(key)) + 1;
  return (int64_t{256} << 20) +
         ((cases + 1) * (sizes.x + sizes.y) + (key[residual_field] == no_residual ? 2 : 3) * cases * sizes.out +
          48 * sizes.weights);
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
      // On a GPU, the first call loads cuBLAS and compiles PTX.
      overhead_seconds_((is_on_gpu(problem.key) ? 60 : 2) +
                        static_cast<double>(measuring_bytes(problem.key)) / 2e8),
      expected_seconds_(flops_of(problem.key) / 1e9) {}

double Measurer::time_limit(double calls) const {
  return overhead_seconds_ + 20 * calls * race_seconds(expected_seconds_);
}

double Measurer::verify(const Loadable& kernel) {
  if (!has_references_) ask({{"prepare", true}}, 80 + 20 * overhead_seconds_);
  has_references_ = true;
  return ask({{"verify", kernel}}, time_limit(4))["error"];
}

std::vector<Samples> Measurer::race(const std::vector<Loadable>& kernels, int rounds) {
  return ask({{"race", kernels}, {"rounds", rounds}},
             time_limit(static_cast<double>(kernels.size()) * rounds))["samples"];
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
