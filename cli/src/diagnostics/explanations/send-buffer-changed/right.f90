program right
  use mpi_f08
  implicit none
  real, asynchronous :: a(4) = 1
  real :: b(4)
  type(MPI_Request) :: request
  integer :: me

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call MPI_Isend(a, 4, MPI_REAL, 1 - me, 0, MPI_COMM_WORLD, request)
  call MPI_Recv(b, 4, MPI_REAL, 1 - me, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  a = a + b
  call MPI_Finalize()
end program
