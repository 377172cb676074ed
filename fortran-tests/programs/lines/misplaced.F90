! Calls are given the first line of their procedure, as gfortran does with some MPI libraries.
#define SYNCHRONIZE call MPI_Barrier(MPI_COMM_SELF, ierror)
program misplaced
  use mpi
  implicit none
  integer :: ierror
  call MPI_Init(ierror)
  call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN, ierror)
  SYNCHRONIZE ! by a macro
  call fail()
  call MPI_Finalize(ierror)
end program

subroutine fail()
  use mpi
  implicit none
  integer :: ierror
  call MPI_Ssend(ierror, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_SELF, ierror)
#line 14
  call MPI_Ssend(ierror, 1, MPI_INTEGER, 99, 0, MPI_COMM_SELF, ierror)
#line 14
  call MPI_Bcast(ierror, 1, MPI_INTEGER, 0, MPI_COMM_SELF, ierror)
end subroutine
