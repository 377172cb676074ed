/* A second thread calls MPI under the level that the first argument numbers, from 0 to 3. With a
   second argument it does so while the main thread is inside a call. One rank. */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>

static pthread_t thread;

static void *work(void *unused) {
  int value;
  MPI_Is_thread_main(&value), MPI_Wtime();
  for (int i = 0; i < 3; i++) MPI_Comm_rank(MPI_COMM_WORLD, &value);
  return unused;
}

static void run_thread(void) {
  pthread_create(&thread, NULL, work, NULL);
  pthread_join(thread, NULL);
}

static void reduce(void *in, void *inout, int *count, MPI_Datatype *type) { run_thread(); }

int main(int argc, char **argv) {
  int levels[] = {MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED, MPI_THREAD_MULTIPLE};
  int wanted = levels[atoi(argv[1])], provided, a = 0, b = 0;
  MPI_Op op;
  MPI_Init_thread(&argc, &argv, wanted, &provided);
  MPI_Op_create(reduce, 1, &op);
  if (argc > 2) MPI_Reduce_local(&a, &b, 1, MPI_INT, op);
  else run_thread();
  MPI_Op_free(&op);
  MPI_Finalize();
  return provided != wanted;
}
