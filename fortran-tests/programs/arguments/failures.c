/* Calls that fail with errors returned, on two ranks. Only the two good sends and one receive
 * move anything. */
#include <mpi.h>
#include <stdio.h>

int main(void) {
  int rank, values[8] = {0}, failed = 0;
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Request requests[2];
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(world, &rank);
  MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);

  failed += MPI_Ssend(values, 4, MPI_INT, 99, 0, world) != MPI_SUCCESS;
  failed += MPI_Ssend(values, 4, MPI_DATATYPE_NULL, 0, 0, world) != MPI_SUCCESS;
  failed += MPI_Ssend(values, 4, MPI_INT, 0, 0, MPI_COMM_NULL) != MPI_SUCCESS;
  failed += MPI_Isend(values, -4, MPI_INT, 0, 0, world, requests) != MPI_SUCCESS;
  failed += MPI_Bcast(values, 4, MPI_INT, 99, world) != MPI_SUCCESS;

  if (rank == 1) {
    for (int tag = 0; tag < 2; tag++) MPI_Send(values, 4, MPI_INT, 0, tag, world);
    MPI_Barrier(world);
  } else {
    MPI_Irecv(values, 4, MPI_INT, 1, 0, world, &requests[0]);
    MPI_Irecv(values + 4, 2, MPI_INT, 1, 1, world, &requests[1]); /* too short */
    MPI_Barrier(world);
    failed += MPI_Waitall(2, requests, MPI_STATUSES_IGNORE) != MPI_SUCCESS;
    printf("%d failed\n", failed);
  }
  return MPI_Finalize();
}
