/* Link with -rdynamic. Stands between mpilens and Open MPI, and prints the largest group that
 * rank 0 had searched for a member of a shuffled communicator. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

static int searches, largest;

int PMPI_Group_translate_ranks(MPI_Group from, int n, const int ranks[], MPI_Group in, int found[]) {
  __typeof__(PMPI_Group_translate_ranks) *next = dlsym(RTLD_NEXT, "PMPI_Group_translate_ranks");
  int size;
  PMPI_Group_size(in, &size);
  /* The first member is sought in the whole world. */
  if (searches++ && size > largest) largest = size;
  return next(from, n, ranks, in, found);
}

int main(void) {
  static const int keys[] = {1, 3, 5, 4, 2, 0};
  MPI_Comm shuffled;
  int rank;
  MPI_Init(0, 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, 0, keys[rank], &shuffled);
  if (rank == 0) printf("largest %d\n", largest);
  MPI_Comm_free(&shuffled);
  MPI_Finalize();
}
