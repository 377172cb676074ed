/* The only part of reloads_mpi.c that is linked with MPI. */
#include <mpi.h>
#include <stddef.h>

int use_mpi(int in_earnest) {
  int started;
  double one = 1, sum;
  MPI_Initialized(&started);
  if (!in_earnest) return started;
  MPI_Init(NULL, NULL);
  MPI_Allreduce(&one, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return MPI_Finalize();
}
