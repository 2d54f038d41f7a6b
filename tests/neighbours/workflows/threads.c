// Sums 1 to N, and counts the threads whose CPUs are not those that its task was started on.
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static cpu_set_t granted;

// Before OpenMP's library can pin the first thread.
static void note_grant(void) { sched_getaffinity(0, sizeof granted, &granted); }
__attribute__((section(".preinit_array"), used)) static void (*const early)(void) = note_grant;

int main(int argc, char** argv) {
  const long last = argc > 1 ? atol(argv[1]) : 0;
  if (last < 1) return 2;
  unsigned long sum = 0;
  int threads = 0, astray = 0;
#pragma omp parallel reduction(+ : sum, threads, astray)
  {
    cpu_set_t own;
    sched_getaffinity(0, sizeof own, &own);
    astray += !CPU_EQUAL(&own, &granted);
    threads += 1;
#pragma omp for
    for (long i = 1; i <= last; ++i) sum += i;
  }
  printf("%d threads, %d astray: %lu\n", threads, astray, sum);
}
