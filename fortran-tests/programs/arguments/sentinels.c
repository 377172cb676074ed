/* Special addresses, on two ranks. Rank 1 sends to rank 0. */
#include <mpi.h>
#include <stdio.h>

int main(void) {
  int rank, values[8], blocks[4] = {0}, length = 3;
  MPI_Aint address;
  MPI_Datatype absolute;
  MPI_Request requests[2];
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i < 8; i++) values[i] = 10 * rank + i;

  MPI_Allreduce(MPI_IN_PLACE, values, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  blocks[2 * rank] = rank + 1;
  MPI_Allgather(MPI_IN_PLACE, 99, MPI_INT, blocks, 2, MPI_INT, MPI_COMM_WORLD);

  MPI_Get_address(&values[2], &address);
  MPI_Type_create_hindexed(1, &length, &address, MPI_INT, &absolute);
  MPI_Type_commit(&absolute);
  if (rank == 1) {
    MPI_Send(MPI_BOTTOM, 1, absolute, 0, 5, MPI_COMM_WORLD);
    for (int tag = 6; tag <= 7; tag++) MPI_Send(&values[tag], 1, MPI_INT, 0, tag, MPI_COMM_WORLD);
  } else {
    MPI_Status *none = MPI_STATUS_IGNORE;
    MPI_Recv(&values[2], 4, MPI_INT, MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, none);
    for (int i = 0; i < 2; i++) {
      int *into = i ? &blocks[0] : &values[6];
      MPI_Irecv(into, 2, MPI_INT, 1, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[i]);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 8; i++) printf("%d ", values[i]);
    printf("%d %d %d %d\n", blocks[0], blocks[1], blocks[2], blocks[3]);
  }
  MPI_Type_free(&absolute);
  return MPI_Finalize();
}
