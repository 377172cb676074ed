/* One rank talks to itself. Each call is made three times, since the shim's first pass through a
 * site takes other code than the later ones. */
#include <mpi.h>

static double sent[64], received[64], exposed[64];

static void keep(void *in, void *inout, int *count, MPI_Datatype *type) {}

static MPI_Datatype pair_of(int first_count, MPI_Datatype first, int second_count, MPI_Datatype second) {
  MPI_Datatype pair;
  MPI_Type_create_struct(2, (int[]){first_count, second_count}, (MPI_Aint[]){0, 64},
                         (MPI_Datatype[]){first, second}, &pair);
  MPI_Type_commit(&pair);
  return pair;
}

int main(void) {
  MPI_Datatype column;
  MPI_Request requests[2];
  MPI_Op own;
  MPI_Win window;
  MPI_Init(0, 0);
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Op_create(keep, 1, &own);
  MPI_Type_vector(3, 1, 4, MPI_DOUBLE, &column);
  MPI_Type_commit(&column);
  MPI_Win_allocate(sizeof exposed, sizeof(double), MPI_INFO_NULL, world, &(void *){0}, &window);
  for (int i = 0; i < 3; i++) {
    MPI_Irecv(received, 10 + i, MPI_DOUBLE, 0, 0, world, requests);
    MPI_Send(sent, 1, column, 0, 0, world);
    MPI_Wait(requests, MPI_STATUS_IGNORE);

    /* The handle is freed, and may come back with another signature. */
    MPI_Datatype record = pair_of(1 + i, MPI_INT, 2, column);
    MPI_Isend(sent, 1, record, 0, 0, world, requests);
    MPI_Recv(received, 2, record, 0, 0, world, MPI_STATUS_IGNORE);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    MPI_Type_free(&record);

    MPI_Sendrecv(sent, 2, MPI_FLOAT, 0, 0, received, 20 + i, MPI_BYTE, 0, 0, world, MPI_STATUS_IGNORE);
    MPI_Allreduce(sent, received, 2, MPI_INT, (MPI_Op[]){MPI_MAX, MPI_BXOR, own}[i], world);
    MPI_Gather(sent, 1, column, received, 3, MPI_DOUBLE, 0, world);

    MPI_Win_fence(0, window);
    MPI_Put(sent, 6, MPI_DOUBLE, 0, 1 + i, 2, column, window);
    MPI_Get(received, 1 + i, MPI_DOUBLE, 0, 30, 1 + i, MPI_DOUBLE, window);
    MPI_Accumulate(sent, 2, MPI_DOUBLE, 0, 40 + i, 2, MPI_DOUBLE, i ? MPI_SUM : MPI_REPLACE, window);
    MPI_Fetch_and_op(sent, received + 8, MPI_LONG, 0, 50 + i, MPI_MIN, window);
    MPI_Win_fence(0, window);
  }
  MPI_Win_free(&window);
  MPI_Finalize();
}
