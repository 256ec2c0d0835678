/* Links libtilesmith.a beside a Halide pipeline with Halide's own runtime, and loads another Tilesmith library.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <tilesmith.h>

enum { SIDE = 300 };

int run_pipeline(void);

static float a[SIDE * SIDE];
static float c[SIDE * SIDE];

/* The plugin is this file too, with a library of its own. */
void multiply(void) { /* NOLINT(misc-use-internal-linkage): it is looked up by name. */
  ts_context* context = NULL;
  ts_plan* plan = NULL;
  for (int i = 0; i < SIDE * SIDE; ++i) a[i] = 2, c[i] = 0;
  ts_context_create(&context);
  ts_context_set_threads(context, 2);
  if (ts_plan_create(context, "gemm m=300 n=300 k=300", NULL, NULL, &plan) == TS_OK)
    ts_plan_run(context, plan, &(ts_args){.x = a, .y = a, .out = c});
  printf("%g %.5s\n", c[SIDE * SIDE - 1], ts_plan_kernel(plan));
  ts_plan_destroy(plan);
  ts_context_destroy(context);
}

#ifndef PLUGIN
int main(void) {
  void* plugin = dlopen("./plugin.so", RTLD_NOW | RTLD_GLOBAL);
  if (plugin == NULL) return puts(dlerror()), 1;
  for (int round = 0; round < 2; ++round) {
    printf("%d\n", run_pipeline());
    multiply();
    ((void (*)(void))dlsym(plugin, "multiply"))();
  }
  return 0;
}
#endif
