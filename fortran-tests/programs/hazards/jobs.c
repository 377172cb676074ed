/* Jobs that share a folder, fork, spawn, poll or synchronise. */
#include "scenarios.h"
#include <sys/wait.h>
#include <unistd.h>

static void counted_barriers(void) {
  start(MPI_THREAD_SINGLE);
  barriers(MPI_COMM_WORLD, atol(arguments[0]));
  MPI_Finalize();
}

/* Makes 5 barriers. Its children make calls that are not the rank's. */
static void forks(void) {
  int status, size;
  start(MPI_THREAD_SINGLE);
  barriers(MPI_COMM_WORLD, 3);
  for (int i = 0; i < 3; i++) {
    pid_t child = fork();
    if (child == 0) {
      for (int call = 0; call < 50000; call++) MPI_Type_size(MPI_INT, &size);
      exit(7);
    }
    REQUIRE(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 7);
  }
  REQUIRE(system("true") == 0);
  barriers(MPI_COMM_WORLD, 2);
  MPI_Finalize();
}

/* The parent makes 2 barriers and sends 4 bytes. Its child makes 5 and receives them. */
static void spawns(void) {
  MPI_Comm parent, other;
  int number = 0;
  start(MPI_THREAD_SINGLE);
  MPI_Comm_get_parent(&parent);
  if (parent == MPI_COMM_NULL) {
    char *words[] = {"spawns", NULL};
    MPI_Comm_spawn(program, words, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                   MPI_ERRCODES_IGNORE);
    barriers(MPI_COMM_WORLD, 2);
    MPI_Send(&number, 1, MPI_INT, 0, 0, other);
  } else {
    other = parent;
    barriers(MPI_COMM_WORLD, 5);
    MPI_Recv(&number, 1, MPI_INT, 0, 0, other, MPI_STATUS_IGNORE);
  }
  MPI_Comm_disconnect(&other);
  MPI_Finalize();
}

/* Two sites poll in turn, 5,000 times each and in vain. A third then finds its message. */
static void polls(void) {
  MPI_Request request;
  int number = 0, received, found, tries = 0;
  start(MPI_THREAD_SINGLE);
  MPI_Irecv(&received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
  for (int i = 0; i < 5000; i++) {
    MPI_Test(&request, &found, MPI_STATUS_IGNORE);
    MPI_Iprobe(0, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  }
  MPI_Send(&number, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  for (found = 0; !found; tries++) MPI_Testall(1, &request, &found, MPI_STATUSES_IGNORE);
  printf("%d\n", tries);
  MPI_Finalize();
}

MAIN(SCENARIO(counted_barriers), SCENARIO(forks), SCENARIO(spawns), SCENARIO(polls))
