/* Passes handles that cannot be valid, and counts how often its error handler runs. */
#include <mpi.h>
#include <stdio.h>

static int handled;

static void count(MPI_Comm *communicator, int *error, ...) { handled++; }

int main(void) {
  MPI_Errhandler handler;
  int data = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_create_errhandler(count, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
  MPI_Send(&data, 1, (MPI_Datatype)0x1234, 0, 0, MPI_COMM_WORLD);
  MPI_Send(&data, 1, (MPI_Datatype)MPI_SUM, 0, 0, MPI_COMM_WORLD);
  MPI_Send(&data, 1, MPI_INT, 0, 0, (MPI_Comm)MPI_INT);
  printf("%d\n", handled);
  return MPI_Finalize();
}
