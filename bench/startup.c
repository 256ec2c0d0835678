/* tilesmith-startup LIBRARY: the milliseconds that a C program takes to load libtilesmith.so, with the C++ and
 * OpenMP runtimes, and to create its first context. */
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1e3 * now.tv_sec + 1e-6 * now.tv_nsec;
}

int main(int argc, char** argv) {
  const double start = milliseconds();
  void* library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
  void* context = NULL;
  if (library == NULL || ((int (*)(void**))dlsym(library, "ts_context_create"))(&context) != 0) {
    fputs("give the path of a libtilesmith.so\n", stderr);
    return 2;
  }
  printf("%.2f\n", milliseconds() - start);
  return 0;
}
