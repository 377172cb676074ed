program right
  use mpi_f08
  implicit none
  real, asynchronous :: a(4) = 1, b(4)
  type(MPI_Request) :: requests(2)
  integer :: me

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call MPI_Irecv(b, 4, MPI_REAL, 1 - me, 0, MPI_COMM_WORLD, requests(1))
  call MPI_Isend(a, 4, MPI_REAL, 1 - me, 0, MPI_COMM_WORLD, requests(2))
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
  call MPI_Finalize()
end program
