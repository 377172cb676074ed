/* Splits a world of six ranks in the orders that `keys` gives. */
#include <mpi.h>

static const int keys[][6] = {{0, 1, 2, 3, 4, 5}, {5, 4, 3, 2, 1, 0}, {1, 3, 5, 4, 2, 0}, {0, -1, 1, -1, -1, 2}};

int main(void) {
  int rank;
  MPI_Init(0, 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i < 4; i++) {
    MPI_Comm part;
    MPI_Comm_split(MPI_COMM_WORLD, keys[i][rank] < 0, keys[i][rank], &part);
    MPI_Barrier(part);
    MPI_Comm_free(&part);
  }
  MPI_Finalize();
}
