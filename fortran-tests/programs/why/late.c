/* Two ranks take steps together, and one is late in the way that argv[1] names. */
#include <math.h>
#include <mpi.h>
#include <pthread.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static volatile double sink;

/* Computes until this thread has run for so long, however often it loses its core. */
#define COMPUTE(seconds)                                                                           \
  for (double end = running() + (seconds); running() < end;)                                       \
    for (int i = 1; i < 20000; i++) sink += sin(i)

static double running(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + 1e-9 * now.tv_nsec;
}

static void common_work(void) { COMPUTE(0.03); }
static void extra_work(void) { COMPUTE(0.02); } /* the extra work */
static void *joined_work(void *unused) {
  COMPUTE(0.8);
  return unused;
}

int main(int argc, char **argv) {
  int rank, provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#define IS(way) !strcmp(argv[1], way)
  for (int step = 0; step < 20; step++) {
    if (IS("computing") || IS("balanced")) common_work();
    if (rank == 1 && IS("computing")) extra_work();
    if (rank == 1 && IS("sleeping")) usleep(30000);
    if (rank == 1 && IS("thread")) {
#pragma omp parallel num_threads(2)
      if (gettid() != getpid()) extra_work();
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
  if (IS("joined")) {
    pthread_t worker;
    usleep(300000);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1 && !pthread_create(&worker, NULL, joined_work, NULL)) pthread_join(worker, NULL);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
