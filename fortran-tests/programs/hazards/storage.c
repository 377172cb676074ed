/* Programs that put the saving of a run to the test. */
#include "scenarios.h"
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t all_are_ready;

static void *idle(void *calls_mpi) {
  int level;
  if (calls_mpi) MPI_Query_thread(&level);
  pthread_barrier_wait(&all_are_ready);
  for (;;) pause();
}

/* Polls and leaves. Of its three idle threads one is older than MPI, and one has called MPI. */
static void has_idle_threads(void) {
  pthread_t thread;
  int found;
  pthread_barrier_init(&all_are_ready, NULL, 4);
  pthread_create(&thread, NULL, idle, NULL);
  start(MPI_THREAD_SERIALIZED);
  pthread_create(&thread, NULL, idle, NULL);
  pthread_create(&thread, NULL, idle, "calls MPI");
  pthread_barrier_wait(&all_are_ready);
  for (int poll = 0; poll < 3; poll++) {
    MPI_Iprobe(0, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
    usleep(1000);
  }
}

MAIN(SCENARIO(has_idle_threads))
