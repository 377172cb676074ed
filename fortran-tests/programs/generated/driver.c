/* The fixed part of every generated program. It makes MPI calls only in main. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_PARTS = 64, ATTACHED_BYTES = 1 << 20 };

extern void (*const rank_mains[])(void);
extern const int uses_threads;

static int rank;
static MPI_Comm lent[MOST_PARTS];
static pthread_t threads[MOST_PARTS];

/* Small whole numbers, so that sums are exact in any order. */
void fill(int *ints, double *reals, int length) {
  for (int i = 0; i < length; i++) reals[i] = ints[i] = (i * 7 + rank * 31) % 101;
}

void digest(int part, const int *ints, const double *reals, int length) {
  unsigned long hash = 0;
  for (int i = 0; i < length; i++) hash = (hash * 1000003 + ints[i]) * 1000003 + (long)reals[i];
  printf("rank %d part %d digest %016lx\n", rank, part, hash);
}

/* Only the program knows how often it had to poll. */
void polled(int dialect, int line, int times) {
  FILE *file = fopen("polls", "a");
  fprintf(file, "%d:%d %d\n", dialect, line, times);
  fclose(file);
}

MPI_Comm lent_to_c(int part) { return lent[part]; }

#if MPI_ABI_VERSION < 1
MPI_Fint lent_to_fortran(int part) { return PMPI_Comm_c2f(lent[part]); }
#endif

void run_part(int part, void (*routine)(void), MPI_Comm comm) {
  lent[part] = comm;
  routine();
}

static void *in_thread(void *routine) {
  ((void (*)(void))routine)();
  return NULL;
}

void start_part(int part, void (*routine)(void), MPI_Comm comm) {
  lent[part] = comm;
  pthread_create(&threads[part], NULL, in_thread, (void *)routine);
}

void join_part(int part) { pthread_join(threads[part], NULL); }

int main(void) {
  int level = uses_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, given, bytes;
  void *attached = malloc(ATTACHED_BYTES);
  MPI_Init_thread(NULL, NULL, level, &given);
  if (given < level) return 3;
  setvbuf(stdout, malloc(BUFSIZ), _IOLBF, BUFSIZ); /* MPICH turns buffering off */
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Buffer_attach(attached, ATTACHED_BYTES);
  rank_mains[rank]();
  MPI_Buffer_detach(&attached, &bytes);
  return MPI_Finalize();
}
