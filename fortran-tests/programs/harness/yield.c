/* Linked into test programs on MPICH, whose progress loop never gives up the core: with more
 * ranks than idle cores every synchronisation would cost a whole time slice. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>

unsigned ucp_worker_progress(void *worker) {
  static unsigned (*progress)(void *);
  if (!progress) progress = (unsigned (*)(void *))dlsym(RTLD_NEXT, "ucp_worker_progress");
  unsigned events = progress(worker);
  if (!events) sched_yield();
  return events;
}
