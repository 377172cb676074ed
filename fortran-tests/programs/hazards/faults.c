/* Preloaded to make one service fail, for mpilens alone. FAULT names it. Faults of writing begin
 * once the file `fault` exists. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static int chosen(const char *fault) { return !strcmp(getenv("FAULT"), fault); }

static int is_run_file(int descriptor) {
  char link[64], target[4096] = "";
  sprintf(link, "/proc/self/fd/%d", descriptor);
  return readlink(link, target, sizeof target - 1) > 0 && strstr(target, ".mpilens");
}

ssize_t pwrite64(int descriptor, const void *bytes, size_t count, off64_t offset) {
  struct stat file;
  if (is_run_file(descriptor) && !access("fault", F_OK) && !fstat(descriptor, &file)) {
    while (chosen("stall")) pause();
    /* No kernel claims to have written more than it was given, and Rust's library panics. */
    if (chosen("panic")) return count + 1;
    if (chosen("full") && offset + count > file.st_size) return errno = ENOSPC, -1;
    if (chosen("broken")) return errno = EIO, -1;
  }
  return NEXT(pwrite64)(descriptor, bytes, count, offset);
}

int open64(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
  va_end(rest);
  if (flags & O_CREAT && strstr(path, ".mpilens")) {
    while (chosen("stalled_open")) pause();
    if (chosen("descriptors")) return errno = EMFILE, -1;
    if (chosen("permission")) return errno = EACCES, -1;
  }
  return NEXT(open64)(path, flags, mode);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *),
                   void *argument) {
  Dl_info owner;
  if (chosen("thread") && dladdr(body, &owner) && strstr(owner.dli_fname, "libmpilens"))
    return EAGAIN;
  return NEXT(pthread_create)(thread, attributes, body, argument);
}
