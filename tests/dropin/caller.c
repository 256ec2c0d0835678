/* A program that knows only BLAS. `caller MODE` does one of the things below. */
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void cblas_sgemm(int, int, int, int, int, int, float, const float*, int, const float*, int, float, float*, int);
void strtri_(const char*, const char*, const int*, float*, const int*, int*);

enum { row_major = 101, col_major = 102, plain = 111, transposed = 112, side = 300 };

static float ones[side * side];

/* Every element of the product is k. */
static void multiply(int layout, int m, int k) {
  float* c = malloc(sizeof ones);
  for (int i = 0; i < side * side; ++i) c[i] = NAN;
  cblas_sgemm(layout, plain, transposed, m, side, k, 1, ones, side, ones, side, 0, c, side);
  if (c[0] != (float)k || c[layout == row_major ? m * side - 1 : side * (side - 1) + m - 1] != (float)k)
    _exit(3);
  free(c);
}

static void* work(void* unused) {
  for (int i = 0; i < 10; ++i) multiply(row_major, side, side);
  return unused;
}

static void at_exit(void) { multiply(col_major, 2, 3); }

/* It calls from threads, from a child that skips the exit handlers, and from one of those. */
static void everywhere(void) {
  atexit(at_exit);
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i) pthread_create(&threads[i], NULL, work, NULL);
  for (int i = 0; i < 4; ++i) pthread_join(threads[i], NULL);
  work(NULL);
  if (fork() == 0) {
    work(NULL);
    _exit(0);
  }
  int status = 0;
  wait(&status);
  if (status != 0) _exit(4);
}

static void invert(void) {
  float a[] = {2, 6, 9, 4};
  const int n = 2;
  int info = -9;
  strtri_("l", "Non-unit", &n, a, &n, &info);
  printf("%d: %g %g %g %g\n", info, a[0], a[1], a[2], a[3]);
  a[3] = 0;
  strtri_("L", "N", &n, a, &n, &info);
  printf("%d: %g %g %g %g\n", info, a[0], a[1], a[2], a[3]);
}

int main(int argc, char** argv) {
  for (int i = 0; i < side * side; ++i) ones[i] = 1;
  const char* mode = argv[argc - 1];
  if (strcmp(mode, "everywhere") == 0) everywhere();
  if (strcmp(mode, "invert") == 0) invert();
  if (strcmp(mode, "once") == 0 || strcmp(mode, "die") == 0) multiply(row_major, side, 7);
  if (strcmp(mode, "die") == 0) raise(SIGKILL);
  if (strcmp(mode, "bad") == 0) cblas_sgemm(row_major, plain, plain, 2, 2, 3, 1, ones, 2, ones, 2, 0, ones, 2);
  return 0;
}
