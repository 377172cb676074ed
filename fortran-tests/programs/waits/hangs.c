/* Hangs on four ranks, in the way that the argument names. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int rank, word, sum;

static void cycle(void) {
  MPI_Request request;
  if (rank == 0) MPI_Recv(&word, 1, MPI_INT, 1, 7, WORLD, IGNORE); /* first link */
  if (rank == 1) MPI_Ssend(&word, 1, MPI_INT, 2, 7, WORLD);
  if (rank == 2) {
    MPI_Irecv(&word, 1, MPI_INT, 0, 7, WORLD, &request);
    MPI_Wait(&request, IGNORE);
  }
}

/* The root of the broadcast leaves it at once, so only its records tell what it called. */
static void different_collectives(void) {
  MPI_Comm pair;
  MPI_Comm_split(WORLD, rank / 2, rank, &pair); /* the pairs */
  if (rank == 0) MPI_Bcast(&word, 1, MPI_INT, 0, pair);
  if (rank == 1 || rank == 2) MPI_Barrier(pair);
  if (rank == 3) MPI_Allreduce(&word, &sum, 1, MPI_INT, MPI_SUM, pair);
}

/* Not a deadlock: rank 2 may yet release the others. */
static void straggler(void) {
  int found = 0;
  if (rank == 2) pause();
  while (rank == 3 && !found) MPI_Iprobe(MPI_ANY_SOURCE, 5, WORLD, &found, IGNORE);
  MPI_Barrier(WORLD); /* the meeting */
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank); /* the last call */
  if (!strcmp(argv[1], "cycle")) cycle();
  if (!strcmp(argv[1], "collectives")) different_collectives();
  if (!strcmp(argv[1], "straggler")) straggler();
  if (!strcmp(argv[1], "briefly")) sleep(rank == 0 ? 2 : 0);
  MPI_Finalize();
  return EXIT_SUCCESS;
}
