/* The same calls again and again on three ranks, while one thing at a time changes behind the same
 * addresses and handles. Each rank lists what its calls moved in the file of Fortran's unit
 * 10 + rank, as NAME DESTINATION SENT RECEIVED. */
#include <mpi.h>
#include <stdio.h>

static int rank, from[99], into[99];
static FILE *account;

static void moved(const char *name, int peer, int sent, int received) {
  fprintf(account, "%s %d %d %d\n", name, peer, 4 * sent, 4 * received);
}

int main(void) {
  int count = 1, width = 1, root = 0, is_reversed = 0, is_silent = 0, in_place = 0;
  int counts[3] = {1, 1, 1}, starts[3] = {0, 5, 10};
  MPI_Datatype type;
  MPI_Comm comm;
  MPI_Request requests[2];
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  char name[16];
  snprintf(name, sizeof name, "fort.%d", 10 + rank);
  account = fopen(name, "w");
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Type_contiguous(width, MPI_INT, &type);
  MPI_Type_commit(&type);

  for (int step = 1; step <= 84; step++) {
    switch (step % 21) {
    case 3: count = count % 4 + 1; break;
    case 6: root = (root + 1) % 3; break;
    case 9: is_silent = step % 2; break;
    case 12: in_place = !in_place; break;
    case 15: counts[step % 2]++; break;
    case 18:
      MPI_Type_free(&type);
      MPI_Type_contiguous(width = width % 3 + 1, MPI_INT, &type);
      MPI_Type_commit(&type);
      break;
    case 0:
      is_reversed = !is_reversed;
      MPI_Comm_free(&comm);
      MPI_Comm_split(MPI_COMM_WORLD, 0, is_reversed ? -rank : rank, &comm);
    }
    /* In the world's rank 1, not even the peers' numbers change with the communicator. */
    int me = is_reversed ? 2 - rank : rank, next = (me + 1) % 3, items = count * width;
    MPI_Irecv(into, 9, type, is_silent ? MPI_PROC_NULL : MPI_ANY_SOURCE, 0, comm, &requests[0]);
    MPI_Isend(from, count, type, is_silent ? MPI_PROC_NULL : next, 0, comm, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    if (!is_silent) moved("MPI_Isend", is_reversed ? 2 - next : next, items, 0);
    if (!is_silent) moved("MPI_Irecv", -1, 0, items);

    MPI_Bcast(from, count, type, root, comm);
    moved("MPI_Bcast", -1, me == root ? items : 0, me == root ? 0 : items);
    MPI_Allgatherv(in_place ? MPI_IN_PLACE : from, counts[me], type, into, counts, starts, type, comm);
    int own = counts[me] * width, all = (counts[0] + counts[1] + counts[2]) * width;
    moved("MPI_Allgatherv", -1, own, in_place ? all - own : all);
  }
  return MPI_Finalize();
}
