/* Sends itself 6 numbers, and tests for a routine that its MPI lacks. */
#include "unknown_mpi.h"
#include <stdio.h>

int MPI_Barrier(int comm) __attribute__((weak));

int main(void) {
  int rank, number, sum = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(WORLD, &rank);
  for (int i = 1; i <= 6; i++) {
    MPI_Send(&i, 1, INT, rank, 0, WORLD);
    MPI_Recv(&number, 1, INT, rank, 0, WORLD, NULL);
    sum += number;
  }
  if (MPI_Barrier) MPI_Barrier(WORLD);
  printf("sum %d at %.1f\n", sum, MPI_Wtime());
  MPI_Finalize();
}
