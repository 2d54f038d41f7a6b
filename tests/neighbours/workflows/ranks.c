// Sums 1 to 1000 over all ranks. With "fail" the last rank aborts, and with "hang" all wait.
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char** argv) {
  int rank = 0, size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const char* mode = argc > 1 ? argv[1] : "";
  if (strcmp(mode, "fail") == 0 && rank == size - 1) MPI_Abort(MPI_COMM_WORLD, 7);
  if (strcmp(mode, "hang") == 0) {
    printf("%d\n", getpid());
    fflush(stdout);
    for (;;) pause();
  }
  long part = 0, sum = 0;
  for (long i = rank + 1; i <= 1000; i += size) part += i;
  MPI_Allreduce(&part, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("%d ranks of %d threads: %ld\n", size, omp_get_max_threads(), sum);
  return MPI_Finalize();
}
