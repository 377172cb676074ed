/* Broadcasts three integers through each Fortran symbol named on the command line. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Fint values[3] = {0}, count = 3, root = 0, code = 0;
  MPI_Fint datatype = PMPI_Type_c2f(MPI_INTEGER), comm = PMPI_Comm_c2f(MPI_COMM_WORLD);
  for (int i = 1; i < argc && !code; i++) {
    void (*broadcast)(void *, int *, int *, int *, int *, int *) = dlsym(RTLD_DEFAULT, argv[i]);
    broadcast(values, &count, &datatype, &root, &comm, &code);
  }
  return MPI_Finalize() || code;
}
