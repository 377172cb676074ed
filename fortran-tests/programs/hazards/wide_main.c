/* Runs wide_integers.f90. The argument names the language that starts MPI. */
#include <mpi.h>
#include <string.h>

void start(void), exchange(void);

int main(int argc, char **argv) {
  if (strcmp(argv[1], "c")) start();
  else MPI_Init(&argc, &argv);
  exchange();
  return MPI_Finalize();
}
