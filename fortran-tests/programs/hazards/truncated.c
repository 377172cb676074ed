/* Finishes a truncated receive and a whole one in every way, ignoring their statuses, and prints
 * all that the program can see of that. One rank. */
#include <mpi.h>
#include <stdio.h>

enum { WAITALL, TESTALL, WAITSOME, TESTSOME, WAITANY, TESTANY, WAIT, TEST, WAYS };

static int handled;
static void count(MPI_Comm *comm, int *code, ...) { handled++; }

static int finish(int way, MPI_Request both[2]) {
  int flag, found, indices[2];
  switch (way) {
    case WAITALL: return MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
    case TESTALL: return MPI_Testall(2, both, &flag, MPI_STATUSES_IGNORE);
    case WAITSOME: return MPI_Waitsome(2, both, &found, indices, MPI_STATUSES_IGNORE);
    case TESTSOME: return MPI_Testsome(2, both, &found, indices, MPI_STATUSES_IGNORE);
    case WAITANY: return MPI_Waitany(1, both + 1, &found, MPI_STATUS_IGNORE);
    case TESTANY: return MPI_Testany(1, both + 1, &found, &flag, MPI_STATUS_IGNORE);
    case WAIT: return MPI_Wait(both + 1, MPI_STATUS_IGNORE);
    default: return MPI_Test(both + 1, &flag, MPI_STATUS_IGNORE);
  }
}

int main(void) {
  static int sent[8], roomy[8], narrow[1];
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Errhandler handler;
  MPI_Init(NULL, NULL);
  MPI_Comm_create_errhandler(count, &handler);
  MPI_Comm_set_errhandler(world, handler);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
  for (int way = 0; way < WAYS; way++)
    for (int persistent = 0; persistent < 2; persistent++) {
      MPI_Request both[2];
      int class;
      MPI_Irecv(roomy, 8, MPI_INT, 0, 0, world, both); /* whole */
      if (persistent) MPI_Recv_init(narrow, 1, MPI_INT, 0, 1, world, both + 1), MPI_Start(both + 1);
      else MPI_Irecv(narrow, 1, MPI_INT, 0, 1, world, both + 1);
      MPI_Send(sent, 3, MPI_INT, 0, 0, world);
      MPI_Send(sent, 8, MPI_INT, 0, 1, world);
      /* Messages keep their order, so both have arrived after this one. */
      MPI_Sendrecv(sent, 0, MPI_INT, 0, 2, NULL, 0, MPI_INT, 0, 2, world, MPI_STATUS_IGNORE);
      handled = 0;
      MPI_Error_class(finish(way, both), &class);
      printf("way %d, persistent %d: class %d, handled %d, left %d %d\n", way, persistent, class,
             handled, both[0] != MPI_REQUEST_NULL, both[1] != MPI_REQUEST_NULL);
      MPI_Wait(both, MPI_STATUS_IGNORE);
      if (both[1] != MPI_REQUEST_NULL) MPI_Request_free(both + 1);
    }
  return MPI_Finalize();
}
