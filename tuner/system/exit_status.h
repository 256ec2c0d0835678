#pragma once

#include <iostream>

#include "runtime/error.h"
#include "tuner/system/interrupt.h"

namespace tilesmith {

inline constexpr int exit_failed = 1;
inline constexpr int exit_bad_input = 2;

// Runs a program's body, and reports what it throws.
int exit_status_of(const auto& body) try {
  catch_interrupts();
  return body();
} catch (const std::exception& error) {
  std::cerr << "tilesmith: " << error.what() << '\n';
  return dynamic_cast<const Error*>(&error) != nullptr ? exit_bad_input : exit_failed;
}

}  // namespace tilesmith
