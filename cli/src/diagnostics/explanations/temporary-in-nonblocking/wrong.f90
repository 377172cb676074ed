program wrong
  use mpi
  implicit none
  real :: a(4, 4) = 1, got(4)
  integer :: me, request, ierror

  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, me, ierror)
  call MPI_Isend(a(1, :), 4, MPI_REAL, 1 - me, 0, MPI_COMM_WORLD, request, ierror)
  call MPI_Recv(got, 4, MPI_REAL, 1 - me, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierror)
  call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
  call MPI_Finalize(ierror)
end program
