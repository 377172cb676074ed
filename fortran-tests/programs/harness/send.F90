! Compiles only if the chosen binding is usable. The symbol that it calls tells set A from set B.
subroutine send(values)
#if defined(MPI_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#endif
  implicit none
#ifdef MPIF_H
  include 'mpif.h'
#endif
  integer :: values(3), ierror
  call MPI_Send(values, 3, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, ierror)
end subroutine
