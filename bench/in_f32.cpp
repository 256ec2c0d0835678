#include "bench/contestant.h"

namespace tilesmith::bench {
namespace {

// An operand as its problem has it.
Reals given(const Key& key, Operand operand, const void* data) {
  return {tensors_of(key)[operand].type,
          std::span(static_cast<const std::byte*>(data), operand_bytes(key)[operand])};
}

void copy(const Reals& from, const Reals& to) {
  for (int64_t i = 0; i < from.size(); ++i) to.set(i, from[i]);
}

GuardedBuffer widened(const Reals& narrow) {
  const Reals wide(TS_F32, GuardedBuffer::clear_of_guards(narrow.size() * int64_t{sizeof(float)}));
  copy(narrow, wide);
  return wide.buffer();
}

struct WideJob {
  explicit WideJob(const Job& narrow) : job{{}, narrow.problem, operands, narrow.threads} {
    const auto of = [&](Operand operand, const void* data) {
      return widened(given(narrow.problem.key, operand, data));
    };
    operands = {of(Operand::x, narrow.x), of(Operand::y, narrow.y),
                of(Operand::weights, narrow.operands.weights.data()),
                of(Operand::bias, narrow.operands.bias.data()), of(Operand::residual, narrow.residual)};
    operands.initial_out = of(Operand::out, narrow.out);
    job.problem.key[type_field] = f32;
    job.problem.key[out_type_field] = 0;
    job.x = operands.x.data();
    job.y = operands.y.data();
    job.out = operands.initial_out.data();
    job.residual = operands.residual.data();
  }

  TestCase operands;
  Job job;
};

}  // namespace

Peer in_f32(const Peer& peer) {
  return [peer](const Job& job) {
    if (!is_16_bit(input_type(job.problem.key))) return peer(job);
    const auto wide = std::make_shared<WideJob>(job);
    const Reals narrow_out = given(job.problem.key, Operand::out, job.out);
    const Reals wide_out(TS_F32, wide->operands.initial_out);
    std::vector<Contestant> ways = peer(wide->job);
    for (Contestant& way : ways) {
      way.prepare = [=] { copy(narrow_out, wide_out); };
      way.run = [wide, run = way.run] { run(); };
      way.collect = [=, collect = way.collect] {
        collect();
        copy(wide_out, narrow_out);
      };
    }
    return ways;
  };
}

}  // namespace tilesmith::bench
