// Makes a right kernel or a right library overwrite the first element of its output.
#include <dlfcn.h>

#include "runtime/include/tilesmith.h"
#include "runtime/kernel.h"

namespace {

void spoil(void* out) { *static_cast<float*>(out) = 0.123F; }

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage)
#ifdef SPOILED_RUN
extern "C" tilesmith::KernelFunction right_run;

extern "C" int SPOILED_RUN(tilesmith::Scratch* scratch, const tilesmith::KernelCall* call) {
  right_run(scratch, call);
  if (!call->is_listed()) spoil(call->written(tilesmith::Operand::out));
  return 0;
}
#else
ts_status ts_plan_run(ts_context* context, const ts_plan* plan, const ts_args* args) {
  const auto right_run = reinterpret_cast<decltype(&ts_plan_run)>(dlsym(RTLD_NEXT, "ts_plan_run"));
  const ts_status status = right_run(context, plan, args);
  spoil(args->out);
  return status;
}
#endif
// NOLINTEND(misc-use-internal-linkage)
