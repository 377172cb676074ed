/* Ranks that are late by turns, at messages of several kinds and at collectives. The arguments are
   the steps and the microseconds of each pause. */
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank, size, out[2] = {0}, in[2], pause = atoi(argv[2]);
  MPI_Request requests[3];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  int next = (rank + 1) % size, last = (rank + size - 1) % size;
  for (int step = 0; step < atoi(argv[1]); step++) {
    if (step % size == rank && pause) usleep(pause);
    MPI_Irecv(in, 1, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, requests);
    MPI_Isend(out, 1, MPI_INT, next, 1, MPI_COMM_WORLD, requests + 1);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Sendrecv(out, 2, MPI_INT, last, 2, in, 2, MPI_INT, next, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1 && pause) usleep(pause);
    MPI_Bcast(out, 1, MPI_INT, step % size, MPI_COMM_WORLD);
    MPI_Iallreduce(out, in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, requests + 2);
    MPI_Wait(requests + 2, MPI_STATUS_IGNORE);
  }
  return MPI_Finalize();
}
