/* A program with OpenMP of its own, beside a preloaded drop-in. It prints what it finds. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <dirent.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { side = 300, row_major = 101, plain = 111 };

void cblas_sgemm(int, int, int, int, int, int, float, const float*, int, const float*, int, float, float*, int);

static int own = 0;
#pragma omp threadprivate(own)

static void multiply(void) {
  static const float zeros[side * side];
  float* c = malloc(sizeof zeros);
  cblas_sgemm(row_major, plain, plain, side, side, side, 1, zeros, side, zeros, side, 0, c, side);
  free(c);
}

/* Counts the threads, and gives the most CPUs that any of them may use. */
static int count_threads(int* most_cpus) {
  int threads = 0;
  DIR* tasks = opendir("/proc/self/task");
  if (tasks == NULL) abort();
  for (const struct dirent* task = readdir(tasks); task != NULL; task = readdir(tasks)) {
    cpu_set_t cpus;
    if (task->d_name[0] == '.' ||
        sched_getaffinity((pid_t)strtol(task->d_name, NULL, 10), sizeof cpus, &cpus) != 0)
      continue;
    ++threads;
    if (CPU_COUNT(&cpus) > *most_cpus) *most_cpus = CPU_COUNT(&cpus);
  }
  closedir(tasks);
  return threads;
}

int main(void) {
  int cpus = 0;
#pragma omp parallel num_threads(2)
  {
    own = 21;
    multiply();
  }
  printf("%d threads after a parallel region\n", count_threads(&cpus));
  multiply();
  const int threads = count_threads(&cpus);
  printf("%d threads after a call of its own, on up to %d CPUs\n", threads, cpus);

  if (fork() == 0) _exit(0);
  wait(NULL);
  int sum = 0;
#pragma omp parallel num_threads(2) reduction(+ : sum)
  sum += own;
  printf("%d in its threads' data\n", sum);
  return 0;
}
