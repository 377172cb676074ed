/* Makes 10 barriers, runs its argument as a shell command, and makes 10,000 sends, or SENDS.
 * Whatever has happened to mpilens meanwhile, it prints a sum and exits 42. */
#include "scenarios.h"

int main(int argc, char **argv) {
  long sum, sends = atol(getenv("SENDS") ? getenv("SENDS") : "10000"), part = 45;
  start(MPI_THREAD_SINGLE);
  barriers(MPI_COMM_WORLD, 10);
  REQUIRE(system(argv[1]) == 0);
  for (long i = 0; i < sends; i++)
    MPI_Send(&i, 1, MPI_LONG, MPI_PROC_NULL, i % 1000, MPI_COMM_WORLD);
  MPI_Allreduce(&part, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();
  printf("sum %ld\n", sum);
  return 42;
}
