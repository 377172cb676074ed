/* Ends badly on two ranks, in the way that the argument names. */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define IS(name) !strcmp(argv[1], name)

/* Too long to be sent eagerly. */
enum { LONG = 1 << 16 };
static int rank, other, word, out[LONG], in[LONG];

static void receive_first(void) {
  MPI_Recv(&word, 1, MPI_INT, other, 0, WORLD, IGNORE); /* receives first */
}

static void send_first(void) {
  MPI_Request request;
  MPI_Isend(out, LONG, MPI_INT, other, 0, WORLD, &request);
  MPI_Wait(&request, IGNORE); /* sends first */
}

static void other_tags(void) {
  MPI_Request request;
  MPI_Irecv(in, LONG, MPI_INT, other, 1, WORLD, &request);
  MPI_Ssend(out, 1, MPI_INT, other, 2, WORLD); /* another tag */
}

static void skip_a_collective(void) {
  if (rank == 0) MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, WORLD); /* alone */
}

static void spin(void) {
  for (int found = 0; !found;) MPI_Iprobe(other, 0, WORLD, &found, IGNORE);
}

/* Rank 0 waits for a message. Rank 1 returns once that has lasted. */
static void leave_rank_0_waiting(void) {
  if (rank == 0) MPI_Recv(&word, 1, MPI_INT, 1, 0, WORLD, IGNORE); /* the victim */
  sleep(1);
  MPI_Comm_size(WORLD, &word); /* the last call */
}

/* The receive fails after a long wait, while the sender goes on to wait for its rank. */
static void truncate_late(void) {
  if (rank == 1) MPI_Recv(in, 1, MPI_INT, 0, 0, WORLD, IGNORE); /* too short */
  sleep(1);
  MPI_Send(out, 2, MPI_INT, 1, 0, WORLD);
  MPI_Barrier(WORLD);
}

int main(int argc, char **argv) {
  int level;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(WORLD, &rank);
  other = 1 - rank;
  MPI_Barrier(WORLD);
  if (IS("receives")) receive_first();
  if (IS("sends")) send_first();
  if (IS("tags")) other_tags();
  if (IS("collective")) skip_a_collective();
  if (IS("spins")) spin();
  if (IS("truncates")) truncate_late();
  if (IS("pauses")) MPI_Pcontrol(0);
  if (IS("aborts") || IS("crashes") || IS("exits") || IS("computes") || IS("polls once")) leave_rank_0_waiting();
  if (IS("aborts")) MPI_Abort(WORLD, 3); /* gives up */
  int flag;
  if (IS("polls once")) MPI_Iprobe(0, 8, WORLD, &flag, MPI_STATUS_IGNORE); /* finds nothing */
  if (IS("crashes") || IS("polls once")) raise(SIGSEGV);
  if (IS("exits")) exit(EXIT_SUCCESS);
  if (IS("computes")) pause();
  return IS("ends unseen") ? PMPI_Finalize() : MPI_Finalize();
}
