/* Junk wherever the standard ignores an argument, on two ranks. Reading any of it would crash. */
#include <mpi.h>
#include <stdio.h>

#define WILD ((void *)8)
#define JUNK_TYPE ((MPI_Datatype)0x7badbad0)

int main(void) {
  int rank, mine[2], all[4] = {0}, counts[2] = {2, 2}, starts[2] = {0, 2}, bytes[2] = {0, 8};
  MPI_Datatype types[2] = {MPI_INT, MPI_INT};
  MPI_Comm world = MPI_COMM_WORLD, bridge;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(world, &rank);
  mine[0] = mine[1] = rank + 1;

  if (rank == 0) {
    MPI_Gather(MPI_IN_PLACE, -7, JUNK_TYPE, all, 2, MPI_INT, 0, world);
    MPI_Gatherv(MPI_IN_PLACE, -7, JUNK_TYPE, all, counts, starts, MPI_INT, 0, world);
    MPI_Scatter(all, 2, MPI_INT, MPI_IN_PLACE, -7, JUNK_TYPE, 0, world);
    MPI_Scatterv(all, counts, starts, MPI_INT, MPI_IN_PLACE, -7, JUNK_TYPE, 0, world);
    MPI_Reduce(mine, all, 2, MPI_INT, MPI_SUM, 0, world);
  } else {
    MPI_Gather(mine, 2, MPI_INT, WILD, -7, JUNK_TYPE, 0, world);
    MPI_Gatherv(mine, 2, MPI_INT, WILD, WILD, NULL, JUNK_TYPE, 0, world);
    MPI_Scatter(WILD, -7, JUNK_TYPE, mine, 2, MPI_INT, 0, world);
    MPI_Scatterv(WILD, WILD, NULL, JUNK_TYPE, mine, 2, MPI_INT, 0, world);
    MPI_Reduce(mine, WILD, 2, MPI_INT, MPI_SUM, 0, world);
  }
  MPI_Allgather(MPI_IN_PLACE, -7, JUNK_TYPE, all, 2, MPI_INT, world);
  MPI_Allgatherv(MPI_IN_PLACE, -7, JUNK_TYPE, all, counts, starts, MPI_INT, world);
  MPI_Alltoall(MPI_IN_PLACE, -7, JUNK_TYPE, all, 2, MPI_INT, world);
  MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, JUNK_TYPE, all, counts, starts, MPI_INT, world);
  MPI_Alltoallw(MPI_IN_PLACE, NULL, NULL, NULL, all, counts, bytes, types, world);

  /* The root of an intercommunicator has no part of its own. */
  MPI_Intercomm_create(MPI_COMM_SELF, 0, world, 1 - rank, 0, &bridge);
  MPI_Request request;
  if (rank == 0) MPI_Igatherv(WILD, 0, MPI_DATATYPE_NULL, all, counts, starts, MPI_INT, MPI_ROOT, bridge, &request);
  else MPI_Igatherv(mine, 2, MPI_INT, WILD, NULL, NULL, MPI_DATATYPE_NULL, 0, bridge, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Comm_free(&bridge);

  MPI_Win window;
  MPI_Win_create(all, sizeof all, sizeof(int), MPI_INFO_NULL, world, &window);
  MPI_Win_fence(0, window);
  MPI_Get_accumulate(NULL, 0, MPI_DATATYPE_NULL, mine, 2, MPI_INT, 0, 0, 2, MPI_INT, MPI_NO_OP, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);

  MPI_Waitall(0, NULL, MPI_STATUSES_IGNORE);
  if (rank == 1) printf("%d %d %d %d %d %d\n", mine[0], mine[1], all[0], all[1], all[2], all[3]);
  return MPI_Finalize();
}
