/* Two ranks exchange a message in each of 1,500 steps. Rank 0 is late by 1 ms in the first 500 and
   rank 1 by 2 ms in the last 500. Each prints how long it was late in all. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank, out = 0, in;
  double late = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; step < 1500; step++) {
    double start = MPI_Wtime();
    if (step / 500 == 2 * rank) usleep(1000 << rank);
    late += MPI_Wtime() - start;
    for (int i = 0; i < 40; i++) MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Sendrecv(&out, 1, MPI_INT, 1 - rank, 0, &in, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  printf("%d %f\n", rank, late);
  return MPI_Finalize();
}
