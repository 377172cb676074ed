/* A library that uses MPI while the loader holds its lock, from its own thread too. */
#include <mpi.h>
#include <pthread.h>

static void *barrier(void *unused) {
  MPI_Barrier(MPI_COMM_SELF);
  return NULL;
}

__attribute__((constructor)) static void begin(void) {
  int provided;
  pthread_t thread;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
  barrier(NULL);
  pthread_create(&thread, NULL, barrier, NULL);
  pthread_join(thread, NULL);
}

__attribute__((destructor)) static void end(void) { MPI_Finalize(); }
