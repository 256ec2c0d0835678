// Counts the process's calls, and writes them as a workload when it exits.
#pragma once

#include <memory>

#include "runtime/log/sink.h"
#include "runtime/problem/problem.h"

namespace tilesmith {

struct Profile;

// The one profile of that sink's file, which all contexts share.
Profile& profile_for(std::unique_ptr<Sink> sink);

// `kernel` is its description.
void count_calls(Profile& profile, const Problem& problem, int64_t calls, const char* kernel);

}  // namespace tilesmith
