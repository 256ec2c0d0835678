"""Writes an application's own Halide pipeline, which allocates and runs in parallel, and a caller for it."""

from pathlib import Path

import halide as hl

x, y = hl.Var(), hl.Var()
sums, out = hl.Func(), hl.Func()
sums[x, y] = x + y
out[x, y] = sums[x, y] + sums[x + 1, y]
sums.compute_root().parallel(y)
out.compile_to_file("pipeline", [], "pipeline")

Path("caller.cpp").write_text("""
#include <HalideBuffer.h>
#include "pipeline.h"
extern "C" int run_pipeline() {
  Halide::Runtime::Buffer<int> out(200, 200);
  return pipeline(out) == 0 ? out(199, 199) : -1;
}""")
print(hl.install_dir())
