/* Lets one program hold several small cases. Its first argument names the one to run. */
#pragma once
#define _GNU_SOURCE
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition)                                                     \
  do {                                                                         \
    if (!(condition)) {                                                        \
      fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition); \
      _Exit(99);                                                               \
    }                                                                          \
  } while (0)

struct scenario {
  const char *name;
  void (*run)(void);
};

/* The program's own path, and the arguments after the scenario's name. */
__attribute__((unused)) static char *program, **arguments;

#define SCENARIO(function) {#function, function}
#define MAIN(...)                                                       \
  int main(int argc, char **argv) {                                     \
    static const struct scenario all[] = {__VA_ARGS__, {0}};            \
    const struct scenario *chosen = all;                                \
    REQUIRE(argc > 1);                                                  \
    while (chosen->name && strcmp(chosen->name, argv[1])) chosen++;     \
    REQUIRE(chosen->name);                                              \
    program = argv[0], arguments = argv + 2;                            \
    chosen->run();                                                      \
    return 0;                                                           \
  }

/* Starts MPI and gives the world rank. */
static inline int start(int thread_level) {
  int provided, rank;
  MPI_Init_thread(NULL, NULL, thread_level, &provided);
  REQUIRE(provided >= thread_level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

static inline void barriers(MPI_Comm comm, long count) {
  while (count--) MPI_Barrier(comm);
}

/* The most memory that the process has held so far. */
static inline long peak_kilobytes(void) {
  char line[256];
  long kilobytes = -1;
  FILE *status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %ld", &kilobytes);
  fclose(status);
  return kilobytes;
}
