#pragma once

#include "tuner/compile/compiler.h"
#include "tuner/library/selection.h"

namespace tilesmith {

inline constexpr std::string_view api_library = "libtilesmith";
inline constexpr std::string_view provider_library = "libtilesmith_onnxruntime";

// Files in `folder` are replaced only once the whole library is built. If `only` is one of the shared
// libraries above, the others are left out.
void write_library(const LibraryKernels& kernels, const Compiler& compiler, const fs::path& folder,
                   std::string_view only = {});

void write_generic_library(const Selection& selection, const Compiler& compiler, const fs::path& folder,
                           std::string_view only = {});

// The kernels and their dispatch table as one object, which needs the runtime.
void write_kernels(const LibraryKernels& kernels, const Compiler& compiler, const fs::path& object);

inline fs::path shared_library_in(const fs::path& folder) { return folder / "lib/libtilesmith.so"; }

}  // namespace tilesmith
