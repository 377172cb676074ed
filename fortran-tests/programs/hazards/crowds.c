/* More requests than a table or the memory may hold. One rank. */
#include "scenarios.h"
#include <sys/resource.h>
#include <unistd.h>

/* Waits for so many requests, one of them open, with 40 MiB of address space to spare. */
static void near_the_limit(void) {
  int count = atoi(arguments[0]), sent = 7, received = 0;
  MPI_Request *requests = malloc(count * sizeof *requests);
  long pages;
  start(MPI_THREAD_SINGLE);
  for (int i = 0; i < count; i++) requests[i] = MPI_REQUEST_NULL;
  MPI_Irecv(&received, 1, MPI_INT, 0, 0, MPI_COMM_SELF, requests + count - 1);
  MPI_Send(&sent, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
  REQUIRE(fscanf(fopen("/proc/self/statm", "r"), "%ld", &pages) == 1);
  rlim_t limit = pages * getpagesize() + (40 << 20);
  setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit});
  MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
  MPI_Finalize();
  printf("received %d\n", received);
}

void mpi_waitall_(MPI_Fint *count, MPI_Fint *requests, MPI_Fint *statuses, MPI_Fint *ierror);

/* C posts 20,000 receives, and Fortran waits for them. */
static void converted(void) {
  enum { COUNT = 20000 };
  static MPI_Fint handles[COUNT], statuses[COUNT][8], count = COUNT, ierror;
  static int inbox[COUNT];
  start(MPI_THREAD_SINGLE);
  for (int i = 0; i < COUNT; i++) {
    MPI_Request request;
    MPI_Irecv(inbox + i, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    MPI_Send(&i, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
    handles[i] = MPI_Request_c2f(request);
  }
  mpi_waitall_(&count, handles, statuses[0], &ierror);
  MPI_Finalize();
}

MAIN(SCENARIO(near_the_limit), SCENARIO(converted))
