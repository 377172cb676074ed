/* Calls MPI along seeded random paths through frames of every kind, and prints the C library's
 * backtrace of each call's callers as `file+offset` words. The arguments are plugins.
 *
 * Many paths reach the call with one stack pointer, which is what a cache of stacks could confuse. */
#include "scenarios.h"
#include <alloca.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>

#define FRAME __attribute__((noipa)) static int
typedef int step(const char *path);

static __thread unsigned seed;
static char **plugins;
static step follow;

/* Prints the backtrace from the caller's caller on, without the frames that start a thread. */
__attribute__((noipa)) static void print_callers(void) {
  void *frames[256];
  char *names[256], line[16384] = "", *end = line;
  size_t offsets[256];
  int count = backtrace(frames, 256) - 1;
  for (int i = 0; i < count; i++) {
    Dl_info unused;
    struct link_map *object;
    REQUIRE(dladdr1(frames[i], &unused, (void **)&object, RTLD_DL_LINKMAP));
    names[i] = basename(*object->l_name ? object->l_name : program);
    offsets[i] = (size_t)frames[i] - object->l_addr;
  }
  while (!strncmp(names[count - 1], "libc.", 5) || !strncmp(names[count - 1], "libpthread", 10))
    count--;
  for (int i = 2; i < count; i++) end += sprintf(end, "%s+%zx ", names[i], offsets[i]);
  puts(line);
}

FRAME leaf(const char *path) {
  print_callers();
  return 1 + MPI_Barrier(MPI_COMM_SELF);
}

FRAME left(const char *path) { return 1 + follow(path); }
FRAME right(const char *path) { return 2 + follow(path); }
FRAME tail_call(const char *path) { return follow(path); }

FRAME large(const char *path) {
  volatile char frame[64];
  frame[0] = 1;
  return follow(path) + frame[0];
}

FRAME varying(const char *path) {
  volatile char *frame = alloca(16 * (1 + rand_r(&seed) % 8));
  frame[0] = 1;
  return follow(path) + frame[0];
}

/* GCC gives this frame a table entry with expressions. */
FRAME realigned(const char *path) {
  volatile char aligned[64] __attribute__((aligned(64)));
  volatile char frame[1 + rand_r(&seed) % 100];
  frame[0] = aligned[0] = 1;
  return follow(path) + frame[0] + aligned[0];
}

static int compare(const void *path, const void *unused) { return 1 + follow(*(char **)path); }

FRAME through_c_library(const char *path) {
  const char *pair[] = {path, path};
  qsort(pair, 2, sizeof *pair, compare);
  return 0;
}

static step *const steps[] = {leaf,  left,    right,     tail_call,
                              large, varying, realigned, through_c_library};

static inline __attribute__((always_inline)) int follow(const char *path) {
  return steps[(int)*path](path + 1);
}

/* Mostly short paths, which come again and again, and some that pass the depth limit. */
static void *wander(void *first_seed) {
  seed = (size_t)first_seed;
  for (int call = 0; call < 1000; call++) {
    char path[32] = {0};
    int length = call % 10 ? rand_r(&seed) % 4 : rand_r(&seed) % 24;
    int kinds = call % 2 ? 2 : 7;
    for (int i = 0; i < length; i++) path[i] = 1 + rand_r(&seed) % kinds;
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&one_at_a_time);
    follow(path);
    pthread_mutex_unlock(&one_at_a_time);
  }
  return NULL;
}

/* Each plugin takes the address that the one before it has left. */
__attribute__((noipa)) static void visit_plugins(void) {
  for (int round = 0; round < 3; round++) {
    for (char **name = plugins; *name; name++) {
      void *library = dlopen(*name, RTLD_NOW);
      REQUIRE(library);
      ((int (*)(void (*)(void)))dlsym(library, "plugin"))(print_callers);
      dlclose(library);
    }
  }
}

int main(int argc, char **argv) {
  pthread_t threads[2];
  program = argv[0], plugins = argv + 1;
  start(MPI_THREAD_SERIALIZED);
  for (size_t i = 0; i < 2; i++) pthread_create(&threads[i], NULL, wander, (void *)(i + 1));
  wander(NULL);
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
  visit_plugins();
  MPI_Finalize();
}
