// Loops that run as fast as a CPU allows, to race beside a kernel.
#pragma once

#include <functional>

#include "runtime/execute.h"
#include "runtime/kernel.h"

namespace tilesmith {

// Independent multiply-adds in registers, which is as fast as ordinary sums can go.
std::function<void()> at_peak(double flops, int real_bytes, Isa isa, int threads, ThreadPool pool);

struct Probe {
  std::function<void()> run;
  double problems;  // How many times the problem's work it does.
};

Probe arithmetic_probe(const Key& key, Isa isa, int threads, ThreadPool pool);
// Reads as many bytes as the problem's operands take, from the nearest cache that holds them.
Probe memory_probe(const Key& key, Isa isa, int threads, ThreadPool pool);

}  // namespace tilesmith
