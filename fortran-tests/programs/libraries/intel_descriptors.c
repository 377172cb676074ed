/* Calls Intel MPI's mpi_f08 routine as Intel Fortran would, for u(2, :) of a real(8) :: u(4, 5).
 * One rank sends the row to itself, into a contiguous array. */
#include <mpi.h>
#include <stdio.h>

struct descriptor {
  void *base;
  long element_bytes, offset, flags, rank, reserved;
  struct {
    long extent, byte_stride, lower;
  } dimension;
};
enum { DEFINED = 1, NOT_DEALLOCATABLE = 2, CONTIGUOUS = 4 };

void mpi_sendrecv_f08ts_(struct descriptor *, int *, int *, int *, int *, struct descriptor *,
                         int *, int *, int *, int *, int *, MPI_Status *, int *);

int main(void) {
  double u[5][4], row[5] = {0};
  int count = 5, type = MPI_DOUBLE_PRECISION, zero = 0, comm = MPI_COMM_WORLD, error = -1;
  long flags = DEFINED | NOT_DEALLOCATABLE;
  struct descriptor from = {&u[0][1], 8, 0, flags, 1, 0, {5, 32, 1}};
  struct descriptor into = {row, 8, 0, flags | CONTIGUOUS, 1, 0, {5, 8, 1}};
  MPI_Status status;

  for (int i = 0; i < 20; i++) u[i / 4][i % 4] = i;
  MPI_Init(NULL, NULL);
  mpi_sendrecv_f08ts_(&from, &count, &type, &zero, &zero, &into, &count, &type, &zero, &zero, &comm,
                      &status, &error);
  printf("%d: %g %g %g %g %g\n", error, row[0], row[1], row[2], row[3], row[4]);
  MPI_Finalize();
}
