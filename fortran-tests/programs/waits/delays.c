/* Plants delays of known length on four ranks. The argument names the case. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int rank, size, word, other;

static void delay(int slow_rank, int milliseconds) {
  if (rank == slow_rank) usleep(1000 * milliseconds);
}

static void slow_in_steps(void) {
  for (int step = 0; step < 4; step++) {
    MPI_Bcast(&word, 1, MPI_INT, 0, WORLD); /* before the delay */
    delay(2, 250);
    MPI_Allreduce(&word, &other, 1, MPI_INT, MPI_SUM, WORLD); /* after the delay */
  }
}

/* Long enough that one hiccup of a crowded machine is a small part of it. */
static void balanced(void) {
  for (int step = 0; step < 25; step++) {
    delay(rank, 120);
    MPI_Sendrecv(&word, 1, MPI_INT, (rank + 1) % size, 0, &other, 1, MPI_INT,
                 (rank + size - 1) % size, 0, WORLD, IGNORE);
    MPI_Allreduce(&word, &other, 1, MPI_INT, MPI_SUM, WORLD);
  }
}

/* From rank 3 down to rank 0, and each link of another kind. */
static void chain(void) {
  MPI_Request request;
  MPI_Message message;
  delay(3, 1000);
  if (rank == 2) {
    MPI_Recv(&word, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, IGNORE); /* wildcard */
  } else if (rank == 1) {
    MPI_Recv_init(&word, 1, MPI_INT, 2, 2, WORLD, &request);
    MPI_Start(&request);
    MPI_Wait(&request, IGNORE); /* persistent */
    MPI_Request_free(&request);
  } else if (rank == 0) {
    MPI_Mprobe(MPI_ANY_SOURCE, 1, WORLD, &message, IGNORE); /* matched probe */
    MPI_Mrecv(&word, 1, MPI_INT, &message, IGNORE);
  }
  if (rank > 0) MPI_Send(&word, 1, MPI_INT, rank - 1, rank, WORLD);
}

/* Rank 3 holds up the odd half, and rank 1 then holds up the even half. */
static void communicators(void) {
  MPI_Comm half, twin, between;
  MPI_Comm_split(WORLD, rank % 2, -rank, &half);
  MPI_Comm_dup(half, &twin);
  MPI_Intercomm_create(half, 0, WORLD, rank % 2 ? 2 : 3, 9, &between);
  MPI_Barrier(WORLD);
  delay(3, 1000);
  MPI_Barrier(twin); /* in a half */
  if (rank == 1) MPI_Send(&word, 1, MPI_INT, 1, 0, between);
  if (rank == 0) MPI_Recv(&word, 1, MPI_INT, 1, 0, between, IGNORE); /* across the halves */
  MPI_Allreduce(&word, &other, 1, MPI_INT, MPI_SUM, between);        /* over both halves */
}

/* Everybody waits for rank 0 to post a receive or to send, each in its own way. */
static void late_root(void) {
  MPI_Request requests[2];
  int done = 0;
  delay(0, 1000);
  if (rank == 0) {
    MPI_Recv(&word, 1, MPI_INT, 1, 0, WORLD, IGNORE);
    for (int to = 2; to < 4; to++) MPI_Send(&word, 1, MPI_INT, to, 0, WORLD);
    MPI_Send(&word, 1, MPI_INT, 3, 0, WORLD);
  } else if (rank == 1) {
    MPI_Ssend(&word, 1, MPI_INT, 0, 0, WORLD); /* synchronous */
  } else if (rank == 2) {
    MPI_Irecv(&word, 1, MPI_INT, 0, 0, WORLD, requests);
    MPI_Cancel(requests);
    MPI_Wait(requests, IGNORE);
    MPI_Irecv(&word, 1, MPI_INT, 0, 0, WORLD, requests);
    while (!done) MPI_Test(requests, &done, IGNORE); /* polling */
  } else {
    MPI_Status statuses[2];
    MPI_Irecv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, requests);
    MPI_Irecv(&other, 1, MPI_INT, 0, 0, WORLD, requests + 1);
    MPI_Waitall(2, requests, statuses); /* two at once */
  }
}

static void late_to_make_and_to_end(void) {
  MPI_Comm twin;
  MPI_Request request;
  delay(1, 800);
  MPI_Comm_split(WORLD, 0, rank, &twin); /* making */
  delay(1, 800);
  MPI_Ibarrier(twin, &request);
  MPI_Wait(&request, IGNORE); /* nonblocking */
  delay(1, 800);
}

/* The receive is posted in time, but nothing moves until its rank is back in MPI. */
static void late_to_complete(void) {
  static char block[1 << 20];
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) MPI_Irecv(block, sizeof block, MPI_CHAR, 1, 0, WORLD, &request);
  delay(0, 1300);
  delay(1, 300);
  if (rank == 1) MPI_Send(block, sizeof block, MPI_CHAR, 0, 0, WORLD); /* large */
  MPI_Wait(&request, IGNORE);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  MPI_Barrier(WORLD);
  if (!strcmp(argv[1], "steps")) slow_in_steps();
  if (!strcmp(argv[1], "balanced")) balanced();
  if (!strcmp(argv[1], "chain")) chain();
  if (!strcmp(argv[1], "communicators")) communicators();
  if (!strcmp(argv[1], "root")) late_root();
  if (!strcmp(argv[1], "ends")) late_to_make_and_to_end();
  if (!strcmp(argv[1], "progress")) late_to_complete();
  MPI_Finalize(); /* ending */
  return EXIT_SUCCESS;
}
