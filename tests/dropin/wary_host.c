/* A program that does what a library's threads can break. It prints what still works. */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { side = 1024, page = 4096, row_major = 101, plain = 111 };

void cblas_sgemm(int, int, int, int, int, int, float, const float*, int, const float*, int, float, float*, int);

static float zeros[side * side];
static _Alignas(page) float result[side * side];
static int own = 0;
#pragma omp threadprivate(own)

static void multiply(void) {
  cblas_sgemm(row_major, plain, plain, side, side, side, 1, zeros, side, zeros, side, 0, result, side);
}

static void* idle(void* unused) {
  pause();
  return unused;
}

/* As a garbage collector's write barrier does. */
static void allow_writing(int number, siginfo_t* fault, void* context) {
  char* address = fault->si_addr;
  (void)number, (void)context;
  mprotect(address - (uintptr_t)address % page, page, PROT_READ | PROT_WRITE);
}

/* GNU OpenMP hangs in a child if its threads had started in the parent. */
static void fork_before_any_region(void) {
  pthread_t logger;
  pthread_create(&logger, NULL, idle, NULL);
  multiply();
  if (fork() == 0) {
    alarm(20);
#pragma omp parallel
    own = 1;
    _exit(0);
  }
  int status = 0;
  wait(&status);
  if (status == 0) puts("the child's region ended");
}

static void multiply_between_regions(void) {
#pragma omp parallel
  own = 1;
  multiply();
  int kept = 0;
#pragma omp parallel reduction(+ : kept)
  kept += own;
  printf("%d threads kept their data\n", kept);
}

static void multiply_into_protected_pages(void) {
  const struct sigaction action = {.sa_sigaction = allow_writing, .sa_flags = SA_SIGINFO};
  sigaction(SIGSEGV, &action, NULL);
  if (mprotect(result, sizeof result, PROT_READ) != 0) abort();
  multiply();
  puts("the handler saw every fault");
}

int main(void) {
  fork_before_any_region();
  multiply_between_regions();
  multiply_into_protected_pages();
  return 0;
}
