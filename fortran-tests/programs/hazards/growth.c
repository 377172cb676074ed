/* Programs with ever more sites. Each prints the most kilobytes that it has held. */
#include "scenarios.h"
#include <mpilens.h>

#define TWICE(statement) statement statement
#define TIMES_16(statement) TWICE(TWICE(TWICE(TWICE(statement))))

static void finish(void) {
  MPI_Finalize();
  printf("%ld\n", peak_kilobytes());
}

/* Each step is a region with a name of its own, and has 256 calls. */
static void regions(void) {
  start(MPI_THREAD_SINGLE);
  for (int step = 0, steps = atoi(arguments[0]); step < steps; step++) {
    char name[32];
    sprintf(name, "step %d", step);
    mpilens_region_begin(name);
    TIMES_16(TIMES_16(MPI_Barrier(MPI_COMM_SELF);))
    mpilens_region_end(name);
  }
  finish();
}

/* The digits of `path` choose the callers, so each path has its own stack. */
static void descend(int path, int levels) {
  if (levels == 0) MPI_Barrier(MPI_COMM_SELF);
  else if (path % 4 == 0) descend(path / 4, levels - 1);
  else if (path % 4 == 1) descend(path / 4, levels - 1);
  else if (path % 4 == 2) descend(path / 4, levels - 1);
  else descend(path / 4, levels - 1);
}

static void stacks(void) {
  start(MPI_THREAD_SINGLE);
  for (int path = 0, paths = atoi(arguments[0]); path < paths; path++) descend(path, 10);
  finish();
}

MAIN(SCENARIO(regions), SCENARIO(stacks))
