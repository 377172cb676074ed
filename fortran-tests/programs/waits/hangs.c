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

/* Too long to be sent eagerly. */
enum { LONG = 1 << 18 };
static int out[LONG], in[2][LONG];

/* Rank 1 has its message from rank 0, which waits for it in the barrier, and only its send is left. */
static void shift(void) {
  if (rank == 2) pause();
  MPI_Sendrecv(out, LONG, MPI_INT, (rank + 1) % 4, 8, in, LONG, MPI_INT, (rank + 3) % 4, 8, WORLD, IGNORE);
  MPI_Barrier(WORLD);
}

/* In its third step rank 2 leaves the loop, and waits for all while its neighbours wait for it. */
static void halo(void) {
  MPI_Request requests[4];
  for (int step = 0; step < (rank == 2 ? 2 : 3); step++) {
    for (int side = 0; side < 2; side++) {
      int peer = (rank + 1 + 2 * side) % 4;
      MPI_Irecv(in[side], 1, MPI_INT, peer, 0, WORLD, &requests[2 * side]);
      MPI_Isend(out, 1, MPI_INT, peer, 0, WORLD, &requests[2 * side + 1]);
    }
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  }
  if (rank == 0) pause();
  MPI_Barrier(WORLD);
}

/* All ranks exchange ten fields in 60 requests, but rank 3 does not send the last one to rank 0. */
static void fields(void) {
  MPI_Request requests[60];
  int count = 0;
  for (int field = 0; field < 10; field++)
    for (int peer = 0; peer < 4; peer++) {
      if (peer == rank) continue;
      MPI_Irecv(&in[0][4 * field + peer], 1, MPI_INT, peer, field, WORLD, &requests[count++]);
      if (rank != 3 || peer != 0 || field != 9) MPI_Isend(out, 1, MPI_INT, peer, field, WORLD, &requests[count++]);
    }
  MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
  MPI_Barrier(WORLD);
}

/* Rank 1 waits for rank 0, which polls it in turn with rank 2, which computes. */
static void master(void) {
  int found = 0;
  for (int turn = 0; rank == 0 && !found; turn++) MPI_Iprobe(turn % 1000 ? 1 : 2, 0, WORLD, &found, IGNORE);
  if (rank == 2) pause();
  MPI_Recv(&word, 1, MPI_INT, 0, 0, WORLD, IGNORE);
}

/* Ranks 0 and 1 differ in a collective. Rank 3 never posts the one that rank 2 waits for. */
static void nonblocking(void) {
  MPI_Comm pair;
  MPI_Request request;
  MPI_Comm_split(WORLD, rank / 2, rank, &pair);
  if (rank == 0) MPI_Ibcast(&word, 1, MPI_INT, 1, pair, &request);
  if (rank == 1) MPI_Ireduce(&word, &sum, 1, MPI_INT, MPI_SUM, 1, pair, &request);
  if (rank == 2) MPI_Ibarrier(pair, &request);
  if (rank == 3) MPI_Irecv(&word, 1, MPI_INT, 0, 0, pair, &request);
  MPI_Wait(&request, IGNORE);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank); /* the last call */
  if (!strcmp(argv[1], "cycle")) cycle();
  if (!strcmp(argv[1], "collectives")) different_collectives();
  if (!strcmp(argv[1], "straggler")) straggler();
  if (!strcmp(argv[1], "shift")) shift();
  if (!strcmp(argv[1], "halo")) halo();
  if (!strcmp(argv[1], "fields")) fields();
  if (!strcmp(argv[1], "master")) master();
  if (!strcmp(argv[1], "nonblocking")) nonblocking();
  while (!strcmp(argv[1], "until-told") && access("go", F_OK)) usleep(10000);
  MPI_Finalize();
  return EXIT_SUCCESS;
}
