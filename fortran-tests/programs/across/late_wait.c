/* A receive of 12 bytes is posted and matched at once, and waited for 100,000 calls later. One rank. */
#include <mpi.h>

int main(void) {
  int sent[3] = {0}, received[3], size;
  MPI_Request requests[2];
  MPI_Init(0, 0);
  MPI_Irecv(received, 3, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(sent, 3, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[1]);
  for (int call = 0; call < 100000; call++) MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  return MPI_Finalize();
}
