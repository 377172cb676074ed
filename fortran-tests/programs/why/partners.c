/* Calls that need only some of the other ranks, of which there are three. Each marked call waits 0.2 s. */
#include <mpi.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
static int rank;

static void after_a_barrier(int late) {
  MPI_Barrier(WORLD);
  if (rank == late) usleep(200000);
}

int main(int argc, char **argv) {
  int *memory, out = 0, in[2], partner;
  MPI_Win window;
  MPI_Group all, other;
  MPI_Comm line;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &memory, &window);
  MPI_Comm_group(WORLD, &all);
  partner = rank == 0;
  MPI_Group_incl(all, 1, &partner, &other);

  after_a_barrier(1);
  if (rank == 0) {
    MPI_Win_post(other, 0, window);
    MPI_Win_wait(window); /* for the origin */
  } else if (rank == 1) {
    MPI_Win_start(other, 0, window);
    MPI_Put(&out, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    MPI_Win_complete(window);
  }

  MPI_Barrier(WORLD);
  if (rank == 1) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Get(in, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    MPI_Win_flush(0, window);
  }
  after_a_barrier(1);
  if (rank == 1) MPI_Win_unlock(0, window);
  if (rank == 2) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window), MPI_Get(in, 1, MPI_INT, 0, 0, 1, MPI_INT, window), MPI_Win_unlock(0, window); /* for the holder */

  MPI_Cart_create(WORLD, 1, (int[]){3}, (int[]){0}, 0, &line);
  after_a_barrier(1);
  MPI_Neighbor_allgather(&out, 1, MPI_INT, in, 1, MPI_INT, line); /* for the middle */
  MPI_Win_free(&window);
  return MPI_Finalize();
}
