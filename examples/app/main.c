/* Runs one layer of ResNet-18 through a plan and a small product through ts_sgemm, and checks both. */
#include <stdio.h>
#include <tilesmith.h>

enum { CHANNELS = 64, SIDE = 56, FILTERS = 64, PIXELS = SIDE * SIDE, TERMS = CHANNELS * 3 * 3 };

static float image[CHANNELS * PIXELS];
static float weights[FILTERS * TERMS];
static float bias[FILTERS];
static float out[FILTERS * PIXELS];

static int run_layer(ts_context* context) {
  for (int i = 0; i < CHANNELS * PIXELS; ++i) image[i] = 2;
  for (int i = 0; i < FILTERS * TERMS; ++i) weights[i] = 1.0F / TERMS;
  for (int i = 0; i < FILTERS; ++i) bias[i] = 1;

  /* Create a plan once, and run it for each image. */
  ts_plan* plan = NULL;
  if (ts_plan_create(context, "conv c=64 h=56 w=56 filters=64 size=3 pad=1", weights, bias, &plan) != TS_OK)
    return 0;
  const ts_args args = {.x = image, .out = out};
  const ts_status status = ts_plan_run(context, plan, &args);
  const float centre = out[SIDE / 2 * SIDE + SIDE / 2];
  printf("conv: %.3f, by %s\n", centre, ts_plan_kernel(plan));
  ts_plan_destroy(plan);
  return status == TS_OK && centre > 2.999F && centre < 3.001F;
}

static int run_product(ts_context* context) {
  const float a[2 * 3] = {1, 2, 3, 4, 5, 6};
  const float b[3 * 1] = {1, 10, 100};
  float c[2 * 1] = {0};
  const ts_status status =
      ts_sgemm(context, TS_ROW_MAJOR, TS_NO_TRANS, TS_NO_TRANS, 2, 1, 3, 1, a, 3, b, 1, 0, c, 1);
  printf("gemm: %g %g\n", c[0], c[1]);
  return status == TS_OK && c[0] == 321 && c[1] == 654;
}

int main(void) {
  ts_context* context = NULL;
  const int is_right = ts_context_create(&context) == TS_OK && run_layer(context) && run_product(context);
  if (!is_right) printf("failed: %s\n", ts_context_error(context));
  ts_context_destroy(context);
  return is_right ? 0 : 1;
}
