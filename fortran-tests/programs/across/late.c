/* Three ranks agree for thousands of steps, and then disagree once in the way that argv[1] names. */
#include <mpi.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

int main(int argc, char **argv) {
  int rank, out[8] = {0}, in[8];
  double real = 0;
  MPI_Comm half;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_split(WORLD, rank % 2, rank, &half);
  for (int step = 0; step < 3000; step++) {
#define IS(fault) (step == 2990 && rank == 1 && !strcmp(argv[1], fault))
    MPI_Bcast(out, 1 + rank % 2, MPI_INT, 0, half);
    MPI_Allreduce(out, in, 2, MPI_INT, IS("operator") ? MPI_MAX : MPI_SUM, WORLD);
    MPI_Reduce(out, in, 2, IS("types") ? MPI_UNSIGNED : MPI_INT, MPI_SUM, step % 3, WORLD);
    if (rank == 0) {
      MPI_Gather(MPI_IN_PLACE, 0, MPI_INT, in, 2, MPI_INT, 0, WORLD);
      MPI_Send(&real, 1, MPI_DOUBLE, 1, 0, WORLD);
      MPI_Send(out, 2, MPI_INT, 1, 1, WORLD); /* the integers */
    } else {
      MPI_Gather(out, IS("amount") ? 4 : 8, MPI_BYTE, NULL, 0, MPI_INT, 0, WORLD);
    }
    if (rank == 1) {
      MPI_Recv(&real, 1, MPI_DOUBLE, 0, 0, WORLD, MPI_STATUS_IGNORE);
      MPI_Recv(in, 8, IS("message") ? MPI_UNSIGNED : MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE); /* as what */
    }
    if (rank == 2) MPI_Send(out, 2, MPI_INT, 0, 2, WORLD);
    if (rank == 0) MPI_Recv(in, 8, MPI_BYTE, 2, 2, WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Comm_free(&half);
  MPI_Finalize();
}
