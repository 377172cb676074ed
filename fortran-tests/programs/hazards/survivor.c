/* Makes 10 barriers, runs its argument as a shell command, and makes 300,000 sends. Whatever has
 * happened to mpilens meanwhile, it prints a sum and exits 42. */
#include "scenarios.h"

int main(int argc, char **argv) {
  long sum = 0, arrived;
  start(MPI_THREAD_SINGLE);
  barriers(MPI_COMM_WORLD, 10);
  REQUIRE(system(argv[1]) == 0);
  for (long i = 0; i < 300000; i++) {
    MPI_Send(&i, 1, MPI_LONG, MPI_PROC_NULL, i % 1000, MPI_COMM_WORLD);
    if (i % 1000) continue;
    MPI_Allreduce(&i, &arrived, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    sum += arrived;
  }
  MPI_Finalize();
  printf("sum %ld\n", sum);
  return 42;
}
