/* Receives that share bytes, and receives that only come close. One rank.
   A comment `always: NAME` marks each line that has a finding. */
#include <mpi.h>

enum { MANY = 2000, SIDE = 8 };
static int grid[SIDE][SIDE], line[MANY + 1], data[SIDE * SIDE];
static MPI_Request requests[MANY + 1];
static int open;

#define RECEIVE(buffer, count, type) \
  MPI_Irecv(buffer, count, type, 0, 0, MPI_COMM_SELF, &requests[open++])

static void finish(void) {
  for (int i = 0; i < open; i++) MPI_Send(data, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
  MPI_Waitall(open, requests, MPI_STATUSES_IGNORE);
  open = 0;
}

static MPI_Datatype tile(int row, int column) {
  MPI_Datatype type;
  MPI_Type_create_subarray(2, (int[]){SIDE, SIDE}, (int[]){4, 3}, (int[]){row, column},
                           MPI_ORDER_C, MPI_INT, &type);
  MPI_Type_commit(&type);
  return type;
}

/* MPICH counts the empty member in the bounds of this datatype. */
static MPI_Datatype after_nothing(int offset) {
  MPI_Datatype nothing, type;
  MPI_Type_contiguous(0, MPI_INT, &nothing);
  MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, offset},
                         (MPI_Datatype[]){nothing, MPI_INT}, &type);
  MPI_Type_commit(&type);
  return type;
}

static void plain_buffers(void) {
  RECEIVE(line, 4, MPI_INT);
  RECEIVE(line + 4, 4, MPI_INT);
  RECEIVE(line + 1, 0, MPI_INT);
  MPI_Recv(line, 4, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  RECEIVE(line + 7, 4, MPI_INT); /* always: overlapping-receives */
  MPI_Request send;
  MPI_Isend(data, 1, MPI_INT, 0, 1, MPI_COMM_SELF, &send);
  MPI_Recv(line, 1, MPI_INT, 0, 1, MPI_COMM_SELF, MPI_STATUS_IGNORE); /* always: overlapping-receives */
  MPI_Wait(&send, MPI_STATUS_IGNORE);
  finish();

  for (int i = 0; i < MANY; i++) RECEIVE(line + i * 7 % MANY, 1, MPI_INT);
  RECEIVE(line + MANY - 1, 2, MPI_INT); /* always: overlapping-receives */
  finish();
}

static void derived_datatypes(void) {
  MPI_Datatype column;
  MPI_Type_vector(SIDE - 1, 1, SIDE, MPI_INT, &column);
  MPI_Type_commit(&column);
  for (int i = 0; i < SIDE; i++) RECEIVE(&grid[1][i], 1, column);
  RECEIVE(grid[0], SIDE, MPI_INT);
  RECEIVE(&grid[3][2], 1, MPI_INT); /* always: overlapping-receives */
  finish();

  RECEIVE(grid, 1, tile(0, 0));
  RECEIVE(grid, 1, tile(1, 3));
  RECEIVE(grid, 1, tile(4, 0));
  RECEIVE(grid, 1, tile(4, 5)); /* always: overlapping-receives */
  finish();

  RECEIVE(line, 1, after_nothing(8));
  RECEIVE(line, 1, after_nothing(16));
  finish();
}

static void ways_to_end(void) {
  MPI_Request first, second;
  MPI_Recv_init(line, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &first);
  MPI_Recv_init(line, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &second); /* always: overlapping-receives */
  MPI_Start(&first);
  MPI_Start(&second);
  for (int i = 0; i < 2; i++) MPI_Send(data, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
  MPI_Wait(&first, MPI_STATUS_IGNORE);
  MPI_Wait(&second, MPI_STATUS_IGNORE);

  MPI_Irecv(line, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]);
  MPI_Cancel(&requests[0]);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);

  MPI_Irecv(line, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[1]);
  MPI_Send(data, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
  for (int done = 0; !done;) MPI_Request_get_status(requests[1], &done, MPI_STATUS_IGNORE);
  MPI_Irecv(line, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[2]);
  MPI_Send(data, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
  MPI_Request_free(&requests[2]);
  MPI_Wait(&requests[1], MPI_STATUS_IGNORE);

  RECEIVE(line, 1, MPI_INT);
  finish();
  MPI_Request_free(&first);
  MPI_Request_free(&second);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  plain_buffers();
  derived_datatypes();
  ways_to_end();
  return MPI_Finalize();
}
