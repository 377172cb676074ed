/* A library that is no MPI but has every routine. The test writes routines.h, with a line
 * ROUTINE(name, number, words) for each. Word i of every call must be &cells[i]. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

long cells[14];
int arrived;

static int check(const char *name, int number, int words, long *first, va_list rest) {
  int is_right = number == arrived++;
  for (int i = 0; i < words; i++) is_right &= (i ? va_arg(rest, long *) : first) == &cells[i];
  if (is_right) return 0;
  fprintf(stderr, "%s came out of turn, or with other arguments\n", name);
  exit(1);
}

#define ROUTINE(name, number, words)                      \
  int name(long *first, ...) {                            \
    va_list rest;                                         \
    va_start(rest, first);                                \
    int code = check(#name, number, words, first, rest);  \
    va_end(rest);                                         \
    return code;                                          \
  }
#include "routines.h"
