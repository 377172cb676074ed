! Open MPI's Fortran handles are numbers, which come back even where the C pointers do not.
subroutine fortran_barrier(comm) bind(c)
  use mpi
  use iso_c_binding
  integer(c_int), value :: comm
  integer :: ierror
  call MPI_Barrier(comm, ierror)
end subroutine
