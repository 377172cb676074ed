program right
  use mpi_f08
  implicit none
  real, asynchronous :: a(8)
  real :: b(4) = 1
  type(MPI_Request) :: requests(2)
  integer :: me

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call MPI_Irecv(a(1:4), 4, MPI_REAL, 1 - me, 1, MPI_COMM_WORLD, requests(1))
  call MPI_Irecv(a(5:8), 4, MPI_REAL, 1 - me, 2, MPI_COMM_WORLD, requests(2))
  call MPI_Send(b, 4, MPI_REAL, 1 - me, 1, MPI_COMM_WORLD)
  call MPI_Send(b, 4, MPI_REAL, 1 - me, 2, MPI_COMM_WORLD)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
  call MPI_Finalize()
end program
