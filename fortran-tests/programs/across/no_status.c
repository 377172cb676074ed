/* Receives on two ranks whose size no status tells. */
#include <mpi.h>

#define WORLD MPI_COMM_WORLD

int main(int argc, char **argv) {
  static int rank, out[8], in[8], freed[8];
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  if (rank == 1) {
    MPI_Irecv(freed, 8, MPI_INT, 0, 0, WORLD, &request);
    MPI_Request_free(&request);
  } else {
    MPI_Ssend(out, 3, MPI_INT, 1, 0, WORLD);
  }
#if MPI_VERSION >= 4
  MPI_Isendrecv(out, 2, MPI_INT, 1 - rank, 1, in, 8, MPI_INT, 1 - rank, 1, WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
#endif
  MPI_Barrier(WORLD);
  return MPI_Finalize();
}
