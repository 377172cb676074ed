/* Rank 0 computes, and rank 1 does nothing but poll for its messages: half of the job is useful. */
#include <mpi.h>
#include <time.h>

int main(void) {
  int rank, message = 0, arrived;
  MPI_Request request;
  MPI_Init(0, 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; step < 10; step++) {
    if (rank == 0) {
      for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;) {}
      MPI_Send(&message, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } else {
      MPI_Irecv(&message, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
      do MPI_Test(&request, &arrived, MPI_STATUS_IGNORE);
      while (!arrived);
    }
  }
  return MPI_Finalize();
}
