/* Another profiler. It passes barriers on by name and prints how many it saw. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

static int barriers;

int MPI_Barrier(MPI_Comm comm) {
  int (*next)(MPI_Comm) = dlsym(RTLD_NEXT, "MPI_Barrier");
  barriers++;
  return next(comm);
}

__attribute__((destructor)) static void report(void) {
  if (barriers) printf("the second tool saw %d\n", barriers);
}
