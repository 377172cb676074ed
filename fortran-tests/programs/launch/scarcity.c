/* Preloaded into mpilens, it allows only so many THREADS and PROCESSES: root is exempt from the
   real limits. With SIGNAL, that signal strikes when the run is about to be read. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static int in_mpilens(void) { return strcmp(program_invocation_short_name, "mpilens") == 0; }

static int number(const char *name) { return getenv(name) && in_mpilens() ? atoi(getenv(name)) : -1; }

int pthread_create(pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *), void *data) {
  static int made;
  int (*next)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *) =
      dlsym(RTLD_NEXT, "pthread_create");
  return number("THREADS") >= 0 && made++ >= number("THREADS") ? EAGAIN : next(thread, how, run, data);
}

pid_t fork(void) {
  static int made;
  pid_t (*next)(void) = dlsym(RTLD_NEXT, "fork");
  if (number("PROCESSES") < 0 || made++ < number("PROCESSES")) return next();
  errno = EAGAIN;
  return -1;
}

void *opendir(const char *path) {
  void *(*next)(const char *) = dlsym(RTLD_NEXT, "opendir");
  if (number("SIGNAL") > 0 && strstr(path, "mpilens-out")) raise(number("SIGNAL"));
  return next(path);
}
