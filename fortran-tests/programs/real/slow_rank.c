/* Preloaded into CP2K, it makes rank 2 late after each of its Fourier transforms. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

void fftw_execute_dft(void *plan, void *in, void *out) {
  void (*next)(void *, void *, void *) = dlsym(RTLD_NEXT, "fftw_execute_dft");
  next(plan, in, out);
  if (atoi(getenv("PMI_RANK")) == 2) usleep(20000);
}
