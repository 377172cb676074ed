/* Preloaded into CP2K, it slows rank 2 all along: CP2K reads this clock in each timed routine. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

double omp_get_wtime_(void) {
  double (*next)(void) = (double (*)(void))dlsym(RTLD_NEXT, "omp_get_wtime_");
  if (atoi(getenv("PMI_RANK")) == 2) usleep(300);
  return next();
}
