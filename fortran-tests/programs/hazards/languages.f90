! The Fortran part of languages.c. In each binding, step 0 starts MPI, 1 is a barrier and 2 ends it.
subroutine through_mpif_h(step) bind(c)
  use iso_c_binding, only: c_int
  implicit none
  include 'mpif.h'
  integer(c_int), value :: step
  integer :: ierror
  if (step == 0) call MPI_Init(ierror)
  if (step == 1) call MPI_Barrier(MPI_COMM_WORLD, ierror)
  if (step == 2) call MPI_Finalize(ierror)
end subroutine

subroutine through_use_mpi(step) bind(c)
  use iso_c_binding, only: c_int
  use mpi
  implicit none
  integer(c_int), value :: step
  integer :: ierror
  if (step == 0) call MPI_Init(ierror)
  if (step == 1) call MPI_Barrier(MPI_COMM_WORLD, ierror)
  if (step == 2) call MPI_Finalize(ierror)
end subroutine

subroutine through_mpi_f08(step) bind(c)
  use iso_c_binding, only: c_int
  use mpi_f08
  implicit none
  integer(c_int), value :: step
  if (step == 0) call MPI_Init()
  if (step == 1) call MPI_Barrier(MPI_COMM_WORLD)
  if (step == 2) call MPI_Finalize()
end subroutine

! Completes a request that C made, with the status ignored.
subroutine wait_in_f08(handle) bind(c)
  use iso_c_binding, only: c_int
  use mpi_f08
  implicit none
  integer(c_int), value :: handle
  type(MPI_Request) :: request
  request%MPI_VAL = handle
  call MPI_Wait(request, MPI_STATUS_IGNORE)
end subroutine
