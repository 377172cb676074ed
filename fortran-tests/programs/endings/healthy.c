/* Legal programs for two ranks that look stuck. Each goes on once the file `go` exists. */
#include <mpi.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define IS(name) !strcmp(argv[1], name)

static int rank, other, word, found;

static int may_go(void) {
  usleep(1000);
  return !access("go", F_OK);
}

static void *send_when_told(void *unused) {
  while (!may_go()) {}
  MPI_Send(&rank, 1, MPI_INT, other, 0, WORLD);
  return unused;
}

/* Rank 1 looks for an order from rank 0, once or all along, while it works on a result for it. */
static void worker(int keeps_looking) {
  if (rank == 0) {
    MPI_Recv(&word, 1, MPI_INT, 1, 0, WORLD, IGNORE);
    return;
  }
  do MPI_Iprobe(0, 1, WORLD, &found, IGNORE);
  while (keeps_looking && !may_go());
  send_when_told(NULL);
}

/* Both work and test for the other's result. Rank 1 works for half a second more. */
static void overlap(void) {
  MPI_Request request;
  MPI_Irecv(&word, 1, MPI_INT, other, 0, WORLD, &request);
  while (!may_go()) MPI_Test(&request, &found, IGNORE);
  if (rank == 1) usleep(500000);
  send_when_told(NULL);
  while (!found && may_go()) MPI_Test(&request, &found, IGNORE);
}

static void threads(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, send_when_told, NULL);
  MPI_Recv(&word, 1, MPI_INT, other, 0, WORLD, IGNORE);
  pthread_join(thread, NULL);
}

static void slow_sum(void *in, void *sum, int *count, MPI_Datatype *type) {
  while (!may_go()) {}
}

static void slow_reduction(void) {
  MPI_Op op;
  MPI_Op_create(slow_sum, 1, &op);
  MPI_Reduce(&rank, &word, 1, MPI_INT, op, 0, WORLD);
  MPI_Barrier(WORLD);
  MPI_Op_free(&op);
}

/* Rank 0's message has come, but its receive is busy with an earlier reduction. */
static void slow_progress(void) {
  MPI_Op op;
  MPI_Request request;
  int sum;
  MPI_Op_create(slow_sum, 1, &op);
  MPI_Ireduce(&rank, &sum, 1, MPI_INT, op, 0, WORLD, &request);
  if (rank == 1) {
    MPI_Wait(&request, IGNORE);
    usleep(200000);
    MPI_Send(&rank, 1, MPI_INT, other, 0, WORLD);
  }
  MPI_Recv(&word, 1, MPI_INT, other, 0, WORLD, IGNORE);
  if (rank == 0) MPI_Send(&rank, 1, MPI_INT, other, 0, WORLD);
  MPI_Wait(&request, IGNORE);
  MPI_Op_free(&op);
}

static int send_at_the_end(MPI_Comm self, int key, void *value, void *state) {
  send_when_told(NULL);
  return MPI_SUCCESS;
}

static void slow_finalize(void) {
  int key;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, send_at_the_end, &key, NULL);
  if (rank == 0) MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  if (rank == 1) MPI_Recv(&word, 1, MPI_INT, other, 0, WORLD, IGNORE);
}

int main(int argc, char **argv) {
  int level;
  MPI_Init_thread(&argc, &argv, IS("threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  MPI_Comm_rank(WORLD, &rank);
  other = 1 - rank;
  if (IS("looks-once")) worker(0);
  if (IS("keeps-looking")) worker(1);
  if (IS("overlap")) overlap();
  if (IS("threads")) threads();
  if (IS("slow-reduction")) slow_reduction();
  if (IS("slow-progress")) slow_progress();
  if (IS("slow-finalize")) slow_finalize();
  return MPI_Finalize();
}
