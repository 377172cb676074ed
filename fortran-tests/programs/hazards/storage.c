/* Programs that put the saving of a run to the test. */
#include "scenarios.h"
#include <pthread.h>
#include <signal.h>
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

static void sends(long count) {
  for (long i = 0; i < count; i++)
    MPI_Send(&i, 1, MPI_LONG, MPI_PROC_NULL, i % 1000, MPI_COMM_SELF);
}

/* Arguments: a count of sends and a signal. The last call is the first on its line and its
 * communicator. */
static void dies(void) {
  MPI_Comm copy;
  start(MPI_THREAD_SINGLE);
  sends(atol(arguments[0]));
  MPI_Comm_dup(MPI_COMM_SELF, &copy);
  barriers(copy, 1);
  signal(atoi(arguments[1]), SIG_DFL);
  raise(atoi(arguments[1]));
}

/* Makes 10 sends, runs a shell command, idles for a second, and makes 100,000 more. */
static void runs_command(void) {
  start(MPI_THREAD_SINGLE);
  sends(10);
  REQUIRE(system(arguments[0]) == 0);
  sleep(1);
  sends(100000);
  MPI_Finalize();
  puts("done");
}

static pid_t child;

static void fork_here(void *in, void *out, int *count, MPI_Datatype *type) { child = fork(); }

/* The child returns from the call in which it was forked, makes calls, and outlives its parent. */
static void forks_in_a_call(void) {
  MPI_Op op;
  int in = 0, out = 0, size, has_called[2];
  start(MPI_THREAD_SINGLE);
  REQUIRE(!pipe(has_called));
  MPI_Op_create(fork_here, 1, &op);
  MPI_Reduce_local(&in, &out, 1, MPI_INT, op);
  for (int call = 0; call < (child ? 3 : 1000); call++) MPI_Type_size(MPI_INT, &size);
  if (child) {
    REQUIRE(read(has_called[0], &in, 1) == 1);
    printf("%d\n", child);
    fflush(stdout);
    raise(SIGKILL);
  }
  REQUIRE(write(has_called[1], &in, 1) == 1);
  sleep(60);
  _exit(0);
}

#ifdef WORK_BYTES
__thread char work[WORK_BYTES];
#endif

/* Prints its peak memory once the writer has ended. */
static void tells_its_memory(void) {
  start(MPI_THREAD_SINGLE);
  sends(10);
  MPI_Finalize();
  printf("%ld\n", peak_kilobytes());
}

MAIN(SCENARIO(has_idle_threads), SCENARIO(dies), SCENARIO(runs_command), SCENARIO(forks_in_a_call),
     SCENARIO(tells_its_memory))
