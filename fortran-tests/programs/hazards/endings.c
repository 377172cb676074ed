/* Jobs that do not end well. */
#include "scenarios.h"
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static void *probe_for_ever(void *unused) {
  MPI_Probe(0, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return NULL;
}

/* After 10 barriers rank 0 waits in Recv and rank 1 in Ssend, each with a thread in Probe. */
static void deadlocks(void) {
  pthread_t thread;
  int number = 0, rank = start(MPI_THREAD_MULTIPLE);
  barriers(MPI_COMM_WORLD, 10);
  pthread_create(&thread, NULL, probe_for_ever, NULL);
  if (rank == 0) MPI_Recv(&number, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Ssend(&number, 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
}

/* After 10 barriers rank 0 waits in Recv. Rank 1 returns once the file `go` exists. */
static void leave_rank_0_waiting(void) {
  int number, rank = start(MPI_THREAD_SINGLE);
  barriers(MPI_COMM_WORLD, 10);
  if (rank == 0) MPI_Recv(&number, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  while (access("go", F_OK)) usleep(10000);
}

static void aborts(void) {
  leave_rank_0_waiting();
  MPI_Abort(MPI_COMM_WORLD, 5);
}

static void faults_in_a_call(void) {
  char packed[64];
  int position = 0;
  leave_rank_0_waiting();
  MPI_Pack((void *)64, 8, MPI_INT, packed, sizeof packed, &position, MPI_COMM_WORLD);
}

static void faults_between_calls(void) {
  leave_rank_0_waiting();
  *(volatile int *)64 = 0;
}

/* Makes batches of calls for ever, and keeps the time at which each ended in the file `progress`. */
static void steady(void) {
  enum { BATCHES = 1 << 17 };
  int file = open("progress", O_RDWR | O_CREAT, 0600), calls = atoi(arguments[0]);
  REQUIRE(!ftruncate(file, BATCHES * sizeof(double)));
  double *ends = mmap(NULL, BATCHES * sizeof(double), PROT_WRITE, MAP_SHARED, file, 0);
  start(MPI_THREAD_SINGLE);
  puts("started");
  fflush(stdout);
  for (int batch = 0; batch < BATCHES; batch++) {
    struct timespec now;
    barriers(MPI_COMM_SELF, calls);
    clock_gettime(CLOCK_MONOTONIC, &now);
    ends[batch] = now.tv_sec + 1e-9 * now.tv_nsec;
    usleep(2000);
  }
}

MAIN(SCENARIO(deadlocks), SCENARIO(aborts), SCENARIO(faults_in_a_call),
     SCENARIO(faults_between_calls), SCENARIO(steady))
