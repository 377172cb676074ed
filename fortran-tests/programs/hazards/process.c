/* Checks that the process's own state is as the program left it. Each scenario makes 5 barriers. */
#include "scenarios.h"
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* errno, dlerror and floating-point flags, across the first call from a site and later ones. */
static void thread_state(void) {
  int size;
  start(MPI_THREAD_SINGLE);
  barriers(MPI_COMM_WORLD, 5);
  REQUIRE(!dlopen("no-such-library.so", RTLD_NOW));
  feclearexcept(FE_ALL_EXCEPT);
  for (int i = 0; i < 50000; i++) {
    errno = EDOM;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    REQUIRE(errno == EDOM);
  }
  REQUIRE(!fetestexcept(FE_ALL_EXCEPT));
  REQUIRE(dlerror());
  MPI_Finalize();
}

/* Prints the signals that have handlers, and those that are blocked. */
static void signal_settings(void) {
  sigset_t blocked;
  start(MPI_THREAD_SINGLE);
  barriers(MPI_COMM_WORLD, 5);
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  for (int number = 1; number <= SIGRTMAX; number++) {
    struct sigaction action;
    if (!sigaction(number, NULL, &action) && action.sa_handler != SIG_DFL)
      printf("handled %d\n", number);
    if (sigismember(&blocked, number)) printf("blocked %d\n", number);
  }
  MPI_Finalize();
}

/* Any other thread that left the signal unblocked would take it, and end the process. */
static void waits_for_signal(void) {
  sigset_t set;
  int number;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR2);
  MPI_Initialized(&number);
  sigprocmask(SIG_BLOCK, &set, NULL);
  start(MPI_THREAD_SINGLE);
  barriers(MPI_COMM_WORLD, 5);
  kill(getpid(), SIGUSR2);
  REQUIRE(!sigwait(&set, &number) && number == SIGUSR2);
  MPI_Finalize();
}

static void changes_folder(void) {
  start(MPI_THREAD_SINGLE);
  REQUIRE(!mkdir("elsewhere", 0700) && !chdir("elsewhere"));
  barriers(MPI_COMM_WORLD, 5);
  MPI_Finalize();
}

/* Puts a file of its own in the place of every descriptor that leads to a run file. */
static void takes_descriptors(void) {
  struct stat own;
  int taken = 0, file = open("own", O_RDWR | O_CREAT, 0600);
  start(MPI_THREAD_SINGLE);
  /* Lets the writer come to rest: nothing can guard a write that is already on its way. */
  usleep(900000);
  for (int descriptor = 0; descriptor < 4096; descriptor++) {
    char link[64], target[4096] = "";
    sprintf(link, "/proc/self/fd/%d", descriptor);
    if (readlink(link, target, sizeof target - 1) > 0 && strstr(target, ".mpilens"))
      taken = dup2(file, descriptor);
  }
  barriers(MPI_COMM_WORLD, 5);
  MPI_Finalize();
  REQUIRE(taken > 0 && !fstat(taken, &own) && own.st_size == 0);
}

/* Uses up all memory, makes calls from a new site, and gives the memory back. */
static void runs_out_of_memory(void) {
  struct rlimit limit, nothing = {0, RLIM_INFINITY};
  void **blocks = NULL, **block;
  int size;
  start(MPI_THREAD_SINGLE);
  barriers(MPI_COMM_WORLD, 5);
  getrlimit(RLIMIT_AS, &limit);
  nothing.rlim_max = limit.rlim_max;
  setrlimit(RLIMIT_AS, &nothing);
  for (size_t bytes = 1024; bytes >= sizeof *block; bytes -= sizeof *block)
    while ((block = malloc(bytes))) *block = blocks, blocks = block;
  for (int i = 0; i < 50000; i++) MPI_Comm_size(MPI_COMM_WORLD, &size);
  setrlimit(RLIMIT_AS, &limit);
  while ((block = blocks)) blocks = *block, free(block);
  MPI_Finalize();
}

static void ask_the_time(int number) { MPI_Wtime(); }

/* A timer's handler calls MPI at any point of 50,000 other calls. */
static void interrupted(void) {
  int size;
  start(MPI_THREAD_SINGLE);
  barriers(MPI_COMM_WORLD, 5);
  signal(SIGALRM, ask_the_time);
  ualarm(200, 200);
  for (int i = 0; i < 50000; i++) MPI_Comm_size(MPI_COMM_WORLD, &size);
  ualarm(0, 0);
  MPI_Finalize();
}

MAIN(SCENARIO(runs_out_of_memory), SCENARIO(interrupted),
     SCENARIO(thread_state), SCENARIO(signal_settings), SCENARIO(waits_for_signal),
     SCENARIO(changes_folder), SCENARIO(takes_descriptors))
