#pragma once

#include "runtime/error.h"
#include "runtime/kernel.h"
#include "tuner/system/installation.h"

namespace tilesmith {

// What a library or a kit is linked for. The tuner itself runs on x86-64.
enum class Architecture : uint8_t { x86_64, aarch64 };

constexpr Architecture architecture_of(Isa isa) {
  return isa == Isa::neon ? Architecture::aarch64 : Architecture::x86_64;
}

// `name` is a build tool's, such as `ld`.
inline std::string tool(Architecture architecture, const std::string& name) {
  if (architecture == Architecture::x86_64) return name;
  return "aarch64-linux-gnu-" + (name == "c++" ? "g++" : name);
}

// The runtime and the workers as built for an architecture.
inline Installation built_for(Architecture architecture, const Installation& installation) {
  if (architecture == Architecture::x86_64) return installation;
  Installation cross(installation.prefix / "lib/tilesmith/aarch64");
  if (!fs::exists(cross.kit_runner()))
    unsupported(
        "Tilesmith is not built for AArch64 yet; run this command through scripts/tilesmith in a checkout");
  return cross;
}

}  // namespace tilesmith
