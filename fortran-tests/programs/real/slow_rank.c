/* Preloaded into CP2K, it slows rank 2 all along: each millisecond it sleeps for two, in a
 * function of the Fortran library that CP2K calls everywhere and MPI never does. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

size_t _gfortran_string_len_trim(size_t length, const char *text) {
  static size_t (*next)(size_t, const char *);
  static int is_slow;
  static double woke;
  if (!next) {
    next = dlsym(RTLD_NEXT, "_gfortran_string_len_trim");
    is_slow = atoi(getenv("PMI_RANK")) == 2;
  }
  if (is_slow && now() - woke > 1e-3) {
    usleep(2000);
    woke = now();
  }
  return next(length, text);
}
