/* Sums u(2, 5:1:-2) over one rank through Intel MPI's mpi_f08, as Intel Fortran would call it. */
#include <mpi.h>
#include <stdio.h>

enum { DEFINED = 3, CONTIGUOUS = 4, WORDS = 9 };

void mpi_allreduce_f08ts_(long *, long *, int *, int *, int *, int *, int *);

int main(void) {
  double u[20], total[3];
  int count = 3, type = MPI_DOUBLE_PRECISION, op = MPI_SUM, comm = MPI_COMM_WORLD, error = -1;
  long from[WORDS] = {(long)&u[17], 8, 64, DEFINED, 1, 0, 3, -64, 1};
  long into[WORDS] = {(long)total, 8, -8, DEFINED | CONTIGUOUS, 1, 0, 3, 8, 1};

  for (int i = 0; i < 20; i++) u[i] = i + 1;
  MPI_Init(NULL, NULL);
  mpi_allreduce_f08ts_(from, into, &count, &type, &op, &comm, &error);
  printf("%d%3g%3g%3g\n", error, total[0], total[1], total[2]);
  MPI_Finalize();
}
