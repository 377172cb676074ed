! Lets one source use any Fortran binding: define MPIF_H, USE_MPI or MPI_F08.
#if defined(MPI_F08)
  use mpi_f08
  implicit none
#define HANDLE(kind) type(kind)
#elif defined(USE_MPI)
  use mpi
  implicit none
#define HANDLE(kind) integer
#else
  implicit none
  include 'mpif.h'
#define HANDLE(kind) integer
#endif
