program right
  use mpi_f08
  implicit none
  type(MPI_Request) :: request
  integer, asynchronous :: me
  integer :: values(0:1), rank

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call MPI_Isend(me, 1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, request)
  do rank = 0, merge(1, -1, me == 0)
    call MPI_Recv(values(rank), 1, MPI_INTEGER, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  end do
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  call MPI_Finalize()
end program
