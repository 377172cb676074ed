/* Two ranks disagree so that the job aborts or hangs, in the way that the argument names. */
#include <mpi.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define IS(name) !strcmp(argv[1], name)

static int rank, out[8], in[8];

static void truncate_request(void) {
  MPI_Request request;
  if (rank == 0) MPI_Ssend(out, 8, MPI_INT, 1, 0, WORLD); /* too long */
  if (rank == 1) MPI_Irecv(in, 4, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request); /* too short */
  if (rank == 1) MPI_Wait(&request, IGNORE);
}

/* Both broadcasts return, and the job hangs at a call that is right. */
static void two_roots(void) {
  MPI_Bcast(in, 1, MPI_INT, rank, WORLD); /* two roots */
  MPI_Recv(in, 1, MPI_INT, 1 - rank, 0, WORLD, IGNORE); /* innocent */
}

static void two_routines(void) {
  if (rank == 0) MPI_Barrier(WORLD); /* one routine */
  if (rank == 1) MPI_Bcast(in, 1, MPI_INT, 0, WORLD); /* another routine */
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Barrier(WORLD);
  if (IS("request")) truncate_request();
  if (IS("roots")) two_roots();
  if (IS("routines")) two_routines();
  return MPI_Finalize();
}
